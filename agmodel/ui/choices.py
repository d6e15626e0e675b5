"""Every choice on every page, by its name in the URL. A new one is a line here."""

from agmodel.ui.url_state import Choice

TASK = Choice("task")
RUNS = Choice("runs", within=(TASK,))
ORACLE = Choice("oracle")
LENGTH_OF = Choice("length_of", within=(TASK,))

# Overview
RULES = Choice("tables")
ADDITIONS = Choice("additions")

# Learning curves
MEASURE = Choice("measure")
SPLITS = Choice("splits", within=(TASK,))
SINGLES = Choice("singles")
ALL_SPLITS = Choice("all_splits")
TRAINING_STEP = Choice("training_step", within=(TASK,))
RECORDED_INPUT = Choice("recorded", within=(TASK,))

# Attention
INPUT = Choice("input", within=(TASK,))
FEATURES = Choice("features", within=(TASK,))
CONTROL = Choice("control")
EDITED_RUN = Choice("edited", within=(TASK,))
EDITS = Choice("edits", within=(INPUT, FEATURES, EDITED_RUN))
BLOCK = Choice("block", within=(INPUT, FEATURES))
BLOCKING = Choice("blocking")
STEPPING = Choice("stepping")
STEP = Choice("step", within=(INPUT, FEATURES))
HIDE = Choice("hide")
HEADS = Choice("heads", within=(TASK,))
ALL_HEADS = Choice("all_heads")
SELF_ATTENTION = Choice("self_attention", within=(RUNS,))
TARGET = Choice("target", within=(INPUT, FEATURES))
N_BEST = Choice("n_best")
MAX_LENGTH = Choice("max_length", within=(TASK,))
WORDS = Choice("words")
RANKING = Choice("ranking")
RANKED_OVER = Choice("rank_over", within=(TASK,))
PYTHON = Choice("python")
PICKED_MODEL = Choice("pick_model", within=(RUNS,))
PICKED_SPLIT = Choice("pick_split", within=(TASK,))
PICKED_OUTCOME = Choice("pick_outcome")

# Longer compositions
REACH = Choice("reach", within=(TASK,))
PROBED_MODEL = Choice("model", within=(TASK,))
PROBED_LENGTH = Choice("length", within=(REACH,))
PROBED_INPUT = Choice("probed", within=(PROBED_LENGTH,))
FIRST_ERRORS = Choice("first_errors")

# Diagnose
SLICE = Choice("slice", within=(TASK,))
TOKEN = Choice("token", within=(TASK,))
COUNT = Choice("count", within=(TASK,))
VIEW = Choice("view")
TRIED_STEP = Choice("try_step", within=(SLICE, TOKEN))
TRIED_POSITION = Choice("try_position", within=(SLICE, TOKEN))

# Compare
BASELINE = Choice("baseline", within=(RUNS,))
COMPARED_SPLIT = Choice("test", within=(TASK,))
COMPARED_VIEW = Choice("compared_by", within=(TASK,))
RIGHT_MODEL = Choice("right", within=(RUNS,))
WRONG_MODEL = Choice("wrong", within=(RIGHT_MODEL,))

# Paper
SECTION = Choice("section")
CLAIM = Choice("claim")
VERDICTS = Choice("verdicts")
CHECKS = Choice("checks")

NAMING_RUNS = RUNS, EDITED_RUN, HEADS, PICKED_MODEL, PROBED_MODEL, BASELINE
