"""A run's trace as people read it: its map, and its subwords spelled out or merged into words."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from agmodel.charts.heatmap import Heatmap
from agmodel.charts.merging import Words, merged, with_marker
from agmodel.data.tokenizer import Tokenizer
from agmodel.links import END
from agmodel.runs.run import Run
from agmodel.tasks import task_type
from agmodel.trace import Trace

TEMPLATE = "<template>"
MERGED = "Subwords are merged into words"


def heatmap_of(run: Run, trace: Trace, words: bool = False) -> Heatmap:
    """Return a trace's map, with its output as text. `words` merges subwords into words."""
    tokenizer = run.record.data.tokenizer
    if task_type(run.settings.task).by_position and not trace.by_position:
        trace = replace(trace, by_position=True)  # a recorded trace does not keep this
    is_causal = trace.prompt is not None
    # A free continuation is spelled subword by subword, as its rows are.
    by_piece = is_causal and trace.answer is None and not words
    written = tokenizer.words(trace.output, not by_piece)
    output = [text for text, _ in written]
    ends = [span[-1] for _, span in written]
    answer = None if trace.answer is None else [text for text, _ in tokenizer.words(trace.answer)]
    writes_words = tokenizer.target_tokens != "characters" or tokenizer.subwords
    separator = " " if writes_words and not by_piece else ""
    heatmap = trace.heatmap().with_output(output, answer, separator, ends)
    merges_subwords = words and tokenizer.subwords
    if not (is_causal or merges_subwords):
        return heatmap
    stop = trace.steps[len(trace.output) :]
    rows = with_marker(tokenizer.words(trace.output, words), stop)
    right = tokenizer.words(trace.answer, words) if trace.answer else None
    return merged(heatmap, _columns(tokenizer, trace, words), rows, right, trace.guidance)


def _columns(tokenizer: Tokenizer, trace: Trace, whole_words: bool) -> Words:
    """Return the map's columns, each with its text and the positions that it merges.

    A language model's are: template, input, template, and the output so far.
    """
    prompt_length = trace.prompt
    if prompt_length is None:  # an encoder-decoder, whose columns are merged only into whole words
        return with_marker(tokenizer.words(trace.input), [END])

    def folded(start: int, stop: int) -> Words:
        return [(TEMPLATE, range(start, stop))] if stop > start else []

    def spelled_out(start: int, stop: int) -> Words:
        found = tokenizer.words(trace.source[start:stop], whole_words)
        return [
            (text, range(start + span.start, start + span.stop)) for text, span in found if span
        ]

    input_start, tokens_after = tokenizer.template(trace.input)
    input_end = prompt_length - tokens_after
    return [
        *folded(0, input_start),
        *spelled_out(input_start, input_end),
        *folded(input_end, prompt_length),
        *spelled_out(prompt_length, len(trace.source)),
    ]


def spelled(run: Run, *tokens: str) -> str:
    """Return the text that these subwords stand for, without spaces at its ends."""
    text = _spelled_exactly(run, tokens)
    return text.strip(" ") or text


def spelled_apart(run: Run, tokens: Sequence[str]) -> list[str]:
    """Return each subword's text, with its spaces shown if it would otherwise look like another."""
    texts = {token: spelled(run, token) for token in tokens}
    counts = Counter(texts.values())
    for token, text in texts.items():
        if counts[text] > 1:
            texts[token] = _spelled_exactly(run, [token]).replace(" ", "␣")
    return [texts[token] for token in tokens]


def _spelled_exactly(run: Run, tokens: Sequence[str]) -> str:
    return "".join(text for text, _ in run.record.data.tokenizer.words(tokens, whole=False))
