"""The names under which metrics and losses are shown."""

MEASURES = {
    "sequence_accuracy": "Sequence accuracy",
    "length_given_accuracy": "Length-given accuracy",
    "final_accuracy": "Final accuracy",
    "token_accuracy": "Token accuracy",
    "attention_accuracy": "Attention accuracy",
    "task_loss": "Task loss",
    "guidance_loss": "Guidance loss",
}
OF_LINKS = ("attention_accuracy", "guidance_loss")  # the measures that are scored against links

# The marks on a score for which the oracle was followed, and what each means.
GIVEN_LINKS = "given links"
INFERRED_LINKS = "inferred links"
ORACLE_MARKS = {
    GIVEN_LINKS: "Too high: given the test's links by the oracle.",
    INFERRED_LINKS: "Those links were made from the answers, and give part of them away.",
}
