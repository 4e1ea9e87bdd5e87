"""A token-classification model of transformers with fixed predictions."""

import torch
import transformers

VOCABULARY = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "Or", "##la", "Venn", "19", "##87", "雾", "岭", "岑", "澜", "."]
NAME_TOKENS = ["Or", "Venn", "岑", "澜", "雾", "岭", "19", "##87", "##la"]
BIO_TAGS = ["B-PER", "I-PER", "B-PER", "I-PER", "B-LOC", "I-LOC", "B-DATE", "B-LOC", "B-LOC"]


def save_tagger(directory, tags=BIO_TAGS, model_type="bert"):
    """Save a model with zeroed layers that gives each of ``NAME_TOKENS`` its tag in ``tags`` and other tokens ``O``."""
    labels = ["O", *sorted(set(tags))]
    sizes = {"vocab_size": len(VOCABULARY), "hidden_size": 16, "num_attention_heads": 1, "num_hidden_layers": 1}
    config = transformers.AutoConfig.for_model(model_type, id2label=dict(enumerate(labels)), **sizes)
    model = transformers.AutoModelForTokenClassification.from_config(config)
    token_tags = dict(zip(NAME_TOKENS, tags, strict=True))
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            parameter.fill_("norm.weight" in name.lower())
        model.get_input_embeddings().weight.copy_(torch.eye(len(VOCABULARY), 16))
        for index, token in enumerate(VOCABULARY):
            model.classifier.weight[labels.index(token_tags.get(token, "O")), index] = 1
    model.save_pretrained(directory)
    token_ids = {token: index for index, token in enumerate(VOCABULARY)}
    transformers.BertTokenizer(token_ids, do_lower_case=False).save_pretrained(directory)
    return directory
