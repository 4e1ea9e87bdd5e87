"""Rule-based text processing: normalization, sentence boundaries, language detection and tagging schemes."""

from hf_kg.text.language import detect_language
from hf_kg.text.normalization import NORMALIZATION_VERSION, normalize_layout, normalize_mention, normalize_text
from hf_kg.text.offsets import NormalizedText
from hf_kg.text.sentences import find_paragraph_starts, split_sentences

__all__ = [
    "NORMALIZATION_VERSION",
    "NormalizedText",
    "detect_language",
    "find_paragraph_starts",
    "normalize_layout",
    "normalize_mention",
    "normalize_text",
    "split_sentences",
]
