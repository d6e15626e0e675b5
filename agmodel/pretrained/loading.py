"""Loading a pretrained model from its files: only safetensors, and never code that came with it."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil

from agmodel.errors import InputError, unknown
from agmodel.messages import Setting
from agmodel.pretrained.revision import CONFIG, PublishedModel, Template, plain_errors

SAFELY: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
GB = 2**30
BYTES_PER_WEIGHT = 5  # four for the weight, and room to decode
RECURRENT_LAYERS = {"linear_attention", "conv", "hybrid", "hybrid_sliding"}  # as configs say
PLACEHOLDER = "{prompt}"

_ONE_AT_A_TIME = threading.RLock()  # the library changes global state while it imports and loads


def checked_config(folder: Path, name: str) -> Any:
    """Return the model's configuration, or raise an InputError that says why it is unusable."""
    with _quietly(name):
        import torch
        from transformers import CONFIG_MAPPING, AutoConfig

        fields = json.loads((folder / CONFIG).read_bytes())
        if fields.get("auto_map") and fields.get("model_type") not in CONFIG_MAPPING:
            raise InputError(f"{name} needs code of its own, which agmodel never runs.")
        # Both can make the library fetch and run kernels.
        if fields.get("quantization_config"):
            raise InputError(f"{name} is quantized. Use the model with plain weights.")
        config = AutoConfig.from_pretrained(folder, attn_implementation="eager", **SAFELY)
        auto_class = _auto_class(config, name)
        _check_layers(config, name)
        with torch.device("meta"):
            shell = auto_class.from_config(config, trust_remote_code=False)
    needed = BYTES_PER_WEIGHT * shell.num_parameters()
    free = psutil.virtual_memory().available
    if needed > free:
        raise InputError(
            f"{name} is too large: its {shell.num_parameters():,} weights need about "
            f"{needed / GB:,.1f} GB of memory, and {free / GB:,.1f} GB is free. Use a smaller one."
        )
    return config


def load_network(published: PublishedModel, attention: str) -> Any:
    """Load the network, and make it use the attention function that is named `attention`.

    Raise an InputError if that changes its logits on a small input.
    """
    folder = published.folder()
    config = checked_config(folder, published.name)
    with _quietly(published.name):
        import torch

        _check_weights(folder, config, published.name)
        network, loaded = _auto_class(config, published.name).from_pretrained(
            folder,
            dtype=torch.float32,
            attn_implementation="eager",
            use_safetensors=True,
            use_kernels=False,
            output_loading_info=True,
            **SAFELY,
        )
        if missing := sorted(loaded["missing_keys"]):  # the library would draw them at random
            raise InputError(
                f"{published.name} lacks {len(missing)} weights, such as {missing[0]}."
            )
        tokens = torch.arange(3, 7)[None]
        inputs = {"decoder_input_ids": tokens} if config.is_encoder_decoder else {}
        network.requires_grad_(False)
        own = network(input_ids=tokens, **inputs).logits
        network.set_attn_implementation(attention)
        ours = network(input_ids=tokens, **inputs).logits
    if not torch.allclose(ours, own, rtol=1e-3, atol=1e-3):
        raise InputError(f"{published.name} has a kind of attention that agmodel cannot reproduce.")
    return network


def load_tokenizer(published: PublishedModel) -> tuple[Any, int, bool]:
    """Return the tokenizer, the model's number of outputs, and whether it is decoder-only."""
    tokenizer, config = _published_tokenizer(published)
    if _languages(tokenizer):
        with _quietly(published.name):
            tokenizer.src_lang = published.source_language or tokenizer.src_lang
            tokenizer.tgt_lang = (
                published.target_language or tokenizer.tgt_lang or tokenizer.src_lang
            )
    return tokenizer, config.get_text_config(decoder=True).vocab_size, not config.is_encoder_decoder


def check_languages(published: PublishedModel) -> None:
    """Refuse missing or unknown language codes, which the library takes for English or <unk>."""
    known = _languages(_published_tokenizer(published)[0])
    named = published.source_language, published.target_language
    if not known and any(named):
        raise InputError(
            f"{published.title} has no language codes. Leave the languages out, and if it takes "
            "one in its prompt, begin each input with that."
        )
    if known and not all(named):
        raise InputError(
            f"{published.title} is multilingual. Give ",
            Setting("source_language"),
            " and ",
            Setting("target_language"),
            f" by its codes: {' '.join(known)}.",
        )
    for code in named:
        if code and code not in known:
            raise unknown("language", code, known)


def render_chat_template(published: PublishedModel) -> Template | None:
    """Return what a language model's chat template puts around a prompt today, if it has one."""
    tokenizer, config = _published_tokenizer(published)
    if config.is_encoder_decoder or not (tokenizer.chat_template and published.uses_chat_template):
        return None

    def rendered(prompt: str) -> str:
        turn = [{"role": "user", "content": prompt}]
        with plain_errors(published.name):
            return tokenizer.apply_chat_template(turn, tokenize=False, add_generation_prompt=True)

    whole = rendered(PLACEHOLDER)
    before, found, after = whole.partition(PLACEHOLDER)
    if not found:
        raise InputError(
            f"The chat template of {published.title} leaves out the prompt. Turn it off with ",
            Setting("no_chat_template"),
            ".",
        )
    trims = len(rendered(f" {PLACEHOLDER} ")) == len(whole)
    return Template(before=before, after=after, trims=trims)


def _check_layers(config: Any, name: str) -> None:
    """Refuse a model that carries a state from token to token in place of attention."""
    decoder = config.get_text_config(decoder=True)
    kinds = set(getattr(decoder, "layer_types", None) or ())
    has_heads = config.is_encoder_decoder or hasattr(decoder, "num_attention_heads")
    if kinds & RECURRENT_LAYERS or not has_heads:
        raise InputError(
            f"{name} ({config.model_type}) is a state-space or hybrid model: it has layers that "
            "carry a state from token to token, which no map can show. agmodel needs plain "
            "attention in every layer, as in GPT-2, Llama or T5."
        )


def _auto_class(config: Any, name: str) -> Any:
    """Return the library's class that loads this kind of model."""
    import transformers as library

    if config.is_encoder_decoder:
        return library.AutoModelForSeq2SeqLM
    # An encoder such as BERT has a class for generation too.
    fills_gaps = type(config) in library.MODEL_FOR_MASKED_LM_MAPPING
    if fills_gaps or type(config) not in library.MODEL_FOR_CAUSAL_LM_MAPPING:
        raise InputError(
            f"{name} ({config.model_type}) writes no text. agmodel needs an encoder-decoder such "
            "as T5, or a decoder-only model such as GPT-2."
        )
    return library.AutoModelForCausalLM


def _languages(tokenizer: Any) -> list[str]:
    """Return the language codes of a multilingual tokenizer, and none for any other."""
    if not hasattr(tokenizer, "set_tgt_lang_special_tokens"):
        return []
    extra = set(tokenizer.all_special_tokens) - set(tokenizer.special_tokens_map.values())
    return sorted(code.strip("_") for code in getattr(tokenizer, "lang_code_to_id", extra))


def _published_tokenizer(published: PublishedModel) -> tuple[Any, Any]:
    """Return the library's tokenizer and configuration, or refuse a tokenizer that is unusable."""
    folder = published.folder()
    with _quietly(published.name):
        from transformers import AutoConfig, AutoTokenizer

        config = AutoConfig.from_pretrained(folder, **SAFELY)
        tokenizer = AutoTokenizer.from_pretrained(folder, **SAFELY)
    # Without its files the library makes an empty tokenizer. One of bytes needs no files.
    own_files = list(tokenizer.vocab_files_names.values())
    if own_files and not any((folder / name).exists() for name in [*own_files, "tokenizer.json"]):
        raise InputError(f"{published.name} has no tokenizer. Save one beside the model.")
    if getattr(tokenizer, "separate_vocabs", False):
        raise InputError(f"{published.name} has a vocabulary for each side, and agmodel needs one.")
    return tokenizer, config


def no_safetensors(name: str, converted: str = "") -> InputError:
    """Return the error for a model that has no safetensors weights.

    `converted` is a revision that does have them, if one is known.
    """
    advice = (
        f"The Hub has converted them: give {name}@{converted} as the model."
        if converted
        else "If you trust it, load it with transformers, write it to a new folder with the "
        "save_pretrained of both model and tokenizer, and give that folder."
    )
    return InputError(f"{name} has no safetensors weights, and no other kind is loaded. {advice}")


def _check_weights(folder: Path, config: Any, name: str) -> None:
    """Refuse a configuration, an index or an adapter that could lead the library to a pickle."""
    index = folder / "model.safetensors.index.json"
    files = json.loads(index.read_bytes())["weight_map"].values() if index.exists() else ()
    files = {*files, getattr(config, "transformers_weights", None) or "model.safetensors"}
    if not any(folder.glob("*.safetensors")) or any(not f.endswith(".safetensors") for f in files):
        raise no_safetensors(name)
    if (folder / "adapter_config.json").exists():
        raise InputError(f"{name} holds an adapter. Merge it into its model, and save that.")


@contextmanager
def _quietly(name: str) -> Iterator[None]:
    """Use the library one thread at a time, without its logs and bars, and with plain errors."""
    with _ONE_AT_A_TIME, plain_errors(name):
        from transformers import logging

        level = logging.get_verbosity()
        hook = logging.set_tqdm_hook(_hidden_bar)
        logging.set_verbosity_error()
        try:
            yield
        finally:
            logging.set_verbosity(level)
            logging.set_tqdm_hook(hook)


def _hidden_bar(make_bar: Any, arguments: Any, options: dict[str, Any]) -> Any:
    return make_bar(*arguments, **options | {"disable": True})
