"""The words of the requests task. A choice that stands in a list twice is drawn twice as often."""

from typing import NamedTuple


class Kind(NamedTuple):
    """A kind of condition: the ways to say it, and the values that fill their {}."""

    phrases: list[str]
    values: tuple[str, ...] = ()
    new_values: tuple[str, ...] = ()  # training never has these


def _listed(text: str) -> tuple[str, ...]:
    return tuple(part.strip() for part in text.split(","))


# The values that a query copies. Each {} in one stands for a surname, made of a start and an end.
# Real names are mostly rare, and rare ones teach a model to copy a word that it has never seen.

SURNAME_STARTS = _listed(
    """ash, black, brad, brook, clay, dal, east, fair, fern, gold, green, hart, hol, kings, lang,
    lind, mar, mill, nor, oak, pem, red, ros, sand, stan, thorn, wake, west, whit, win"""
)
SURNAME_ENDS = _listed(
    "berg, bury, by, croft, dale, er, field, ford, ham, land, ley, low, man, more, son, ton, wood"
)

NAMES = _listed(
    """ana, ben, carla, dev, elif, femi, greta, hugo, ines, jon, kofi, lena, mei, noor, omar, pia,
    raj, sara, tom, uma, vera, wei, yara, zoe, amir, bea, chen, dara, emil, farah, gus, hana, ivan,
    kim, leo, mia, nils, olga, paul, rosa, me, my boss, my sister, the dean, the bank,
    our landlord, aunt rosa, ana silva, ben okafor, mei tanaka, jon van dijk, ines da costa,
    ana {}, ben {}, kim {}, leo {}, mia {}, omar {}, raj {}, sara {}, tom {}, zoe {}, professor {},
    {}, {}, {}, {} {}, {} {}, {} {}"""
)
NEW_NAMES = _listed(
    """aiko, bruno, cleo, dmitri, esme, fatima, goran, ida, jamal, lucia, marek, nadia, priya,
    sven, tariq, yusuf, lucia romano, sven olsen, ana petrova, tariq martin"""
)
TOPICS = _listed(
    """lunch, taxes, travel, hiring, rent, exams, football, invoices, holidays, parking, grades,
    dinner, insurance, payroll, printers, coffee, budget, the budget, the deadline, the contract,
    the wedding, the meeting, the concert, my thesis, our garden, a delivery, an interview,
    train tickets, the summer party, the project plan, a job offer, lab safety rules,
    the {} report, the {} visit, project {}, lake {}, {}, {} {}, {} {}"""
)
NEW_TOPICS = _listed("visas, chess, refunds, pizza, the election, the ski trip, my book club")
FOLDERS = _listed("inbox, archive, spam, trash, drafts, work, projects, receipts, orders, junk")
NEW_FOLDERS = _listed("clients, bills, newsletters")
WEEKDAYS = _listed("monday, tuesday, wednesday, thursday, friday, saturday, sunday")
DATES = WEEKDAYS + _listed("march, july, october, easter, noon, yesterday, last week, last friday")

# A preposition names a field, and the words after it are the value.

FIELDS = {
    "from": "sender",
    "by": "sender",
    "to": "recipient",
    "about": "subject",
    "regarding": "subject",
    "mentioning": "subject",
    "in": "folder",
    "on": "date",
    "since": "after",
    "after": "after",
    "before": "before",
}
ARTICLES = ("the", "my", "a", "an", "our")  # left out before a value
NEVER_IN_A_VALUE = ("or", "not", "no", "but", "except", "with", "without")

# A fixed phrase has a field and a value of its own.

STATUS = {"unread": "status unseen", "new": "status unseen", "read": "status seen"}
STAR = {"starred": "has star", "flagged": "has star"}
PRIORITY = {"urgent": "priority high", "important": "priority high"}
CONTENTS = {
    "with attachments": "has attachment",
    "with an attachment": "has attachment",
    "with attachment": "has attachment",
    "with photos": "has photo",
    "with links": "has link",
    "without attachments": "lacks attachment",
    "without an attachment": "lacks attachment",
    "without photos": "lacks photo",
    "without links": "lacks link",
}
AGES = {
    "today": "age 0d",
    "yesterday": "age 1d",
    "this week": "age 0w",
    "last week": "age 1w",
    "last month": "age 1m",
}
FROM_AGES = {f"from {phrase}": query for phrase, query in AGES.items()}
FROM_WEEKDAYS = {f"from {day}": f"date {day}" for day in WEEKDAYS}
ADJECTIVES = STATUS | STAR | PRIORITY
PHRASES = ADJECTIVES | CONTENTS | AGES | FROM_AGES | FROM_WEEKDAYS

ON_WEEKDAYS = [f"on {day}" for day in WEEKDAYS]
DATE_RANGES = ["since {}", "after {}", "before {}"]
KINDS = [
    Kind([*STATUS, "unread"]),
    Kind([*STAR]),
    Kind([*PRIORITY]),
    Kind([*CONTENTS, "with attachments"]),
    Kind([*AGES, *FROM_AGES, *FROM_WEEKDAYS, *ON_WEEKDAYS, *DATE_RANGES * 6], DATES),
    Kind(["from {}"] * 7 + ["by {}"], NAMES, NEW_NAMES),
    Kind(["to {}"], NAMES, NEW_NAMES),
    Kind(["about {}"] * 6 + ["regarding {}", "mentioning {}"], TOPICS, NEW_TOPICS),
    Kind(["in {}", "in the {}", "in my {}", "in the {} folder"], FOLDERS, NEW_FOLDERS),
]

# Words that ask for nothing.

OPENINGS = ("",) * 12 + _listed(
    """show, show me, show me all, show me the, show my, find, find all, find me, find the, list,
    list all my, get, give me, search for, all, any, please, please show me, please find,
    can you find, could you please show me, i want, i need, do i have any, are there any"""
)
NOUNS = ("mail",) * 5 + _listed("emails, emails, messages, email, message, mails, e-mails, e-mail")
JOINS = ("", "", "", "", ",", "and", "and", ", and")
AFTER_SINGULAR = _listed("sent, received, that is, that was sent")  # may lead into a condition
AFTER_PLURAL = _listed("sent, received, that are, which are, that were sent")
THANKS = ("",) * 8 + ("please", ", please")
FINAL_MARKS = ("", "", "", "", ".", ".", "?", "!")
FILLING_PHRASES = OPENINGS + NOUNS + JOINS + AFTER_SINGULAR + AFTER_PLURAL + THANKS
FILLERS = {"folder", *" ".join(FILLING_PHRASES).split()}
