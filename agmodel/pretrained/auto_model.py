"""The network that the registry names. It builds the one that suits the model's architecture."""

from agmodel.pretrained.encoder_decoder import EncoderDecoder
from agmodel.pretrained.language_model import LanguageModel
from agmodel.pretrained.model import PretrainedModel
from agmodel.pretrained.settings import IMPORTED, PretrainedSettings
from agmodel.pretrained.tokenizer import SubwordTokenizer


class AutoModel:
    """Builds a language model or an encoder-decoder, whichever the published model is."""

    @staticmethod
    def build(
        settings: PretrainedSettings, sources: int, targets: int, tokenizer: SubwordTokenizer
    ) -> PretrainedModel:
        kind = LanguageModel if tokenizer.pieces.decoder_only else EncoderDecoder
        return kind(settings, tokenizer.pretrained, adapted=settings.task != IMPORTED)
