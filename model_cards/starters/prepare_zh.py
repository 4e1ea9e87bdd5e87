"""The training, validation and test documents of the `zh` starter."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import batched, filterfalse
from pathlib import Path

from corpus_texts import read_file
from documents import (
    VERDICT_REPEAT_COUNT,
    augment,
    concatenate,
    find_nearest_pair,
    is_validation,
    load_labelled,
    mark_complete,
    relate_names,
)

import hf_kg
from hf_kg import Document, Entity, Relation
from hf_kg.document import UNKNOWN_TYPE, PartialSupervision

EVENT_LABELS = ["中毒", "事件", "事故", "交通事故", "地震", "火灾", "灾害", "爆炸", "袭击"]
# A label of the guidelines, and the labels outside them that may hold wherever it does.
IMPLIED_LABELS = {"位于": ["所在城市"]}
MERGED_TYPES = {
    "人物": "PER 历史人物",
    "地点": "LOC 国家 城市 行政区 景点",
    "机构": "ORG 企业 出版社 学校 网站",
    "图书": "图书作品 书籍 网络小说 作品",
    "影视作品": "电视综艺",
    "生物": "目",
    "日期": "Date",
    "数字": "Number",
    "其他": "Text 气候 语言 学科专业",
}
TYPE_NAMES = {old: new for new, old_names in MERGED_TYPES.items() for old in old_names.split()}
DUIE_TRAIN, DUIE_VALIDATION, DUIE_TEST = slice(0, 4200), slice(4200, 4500), slice(4500, None)
MSRA_SENTENCE_COUNT = 500
JOINED_DUIE_COUNT = 1400
# FinRE's relation, and the label that it confirms. Plans and pairs without a relation are negatives.
FINRE_RELATIONS = {"收购": "收购", "持股": "投资"}
FINRE_UNRELATED = {"拟收购": ["收购"], **{name: ["收购", "合作伙伴", "投资"] for name in ("竞争", "纠纷", "分析")}}


def read_relabelled(path: Path) -> list[Document]:
    """Return the documents of ``path`` under the starter's entity labels."""
    documents = hf_kg.read(path)
    for document in documents:
        document.tokens = []
        for entity in document.entities:
            entity.label = TYPE_NAMES.get(entity.label, entity.label)
    return documents


def relate_nearest_mentions(document: Document) -> Document:
    """Move each relation between clusters to their nearest mentions, and remove those from a name to itself."""
    mentions = defaultdict(list)
    for index, entity in enumerate(document.entities):
        mentions[entity.cluster].append(index)
    relations = []
    for relation in document.relations:
        head, tail = document.entities[relation.head], document.entities[relation.tail]
        if (head.text, head.label) != (tail.text, tail.label):
            pair = find_nearest_pair(document, mentions[head.cluster], mentions[tail.cluster])
            relations.append(Relation(*pair, relation.label))
    return replace(document, relations=relations)


def read_msra(data_directory: Path) -> Iterator[Document]:
    """Yield sentences that supervise entities only. The parts of an address are joined, as in the guidelines."""
    sentences = [
        sentence for sentence in read_relabelled(data_directory / "msra-ner/train_data.gz") if sentence.entities
    ]
    for document in random.Random(0).sample(
        [sentence for sentence in sentences if len(sentence.text) <= 80], MSRA_SENTENCE_COUNT
    ):
        entities: list[Entity] = []
        for entity in document.entities:
            previous = entities[-1] if entities else None
            is_adjacent = previous and previous.label == entity.label == "地点" and previous.end == entity.start
            # Single characters, as in 中美, are two countries.
            if is_adjacent and len(previous.text) > 1 and len(entity.text) > 1:
                entity = Entity(entities.pop().start, entity.end, "地点", previous.text + entity.text)
            entities.append(entity)
        yield Document(document.text, entities, partial=PartialSupervision(complete_entities=["人物", "地点", "机构"]))


def read_finre(data_directory: Path) -> Iterator[Document]:
    """Yield FinRE's sentences without masked numbers, each with one judged pair of untyped entities."""
    for line in re.findall(".+", read_file(data_directory / "finre/train.txt.gz")):
        *names, name, text = line.split("\t")
        if (
            "<N>" in text
            or any(text.count(argument) != 1 for argument in names)
            or names[0] in names[1]
            or names[1] in names[0]
        ):
            continue
        entities = [
            Entity(text.index(argument), text.index(argument) + len(argument), UNKNOWN_TYPE) for argument in names
        ]
        if name in FINRE_RELATIONS:
            relations = [Relation(0, 1, FINRE_RELATIONS[name])]
            yield Document(text, entities, relations, partial=PartialSupervision())
        elif name in FINRE_UNRELATED:
            yield Document(text, entities, partial=PartialSupervision(complete_relations=FINRE_UNRELATED[name]))


def prepare(data_directory: Path) -> dict[str, list[Document]]:
    """Return the documents of each file that the recipe names, and DuIE's test sentences."""
    duie = read_relabelled(data_directory / "duie-sample/dev.json.gz")
    encyclopedia = list(map(relate_nearest_mentions, duie[DUIE_TRAIN]))
    # A DuIE passage has one subject. Joined passages teach the model to keep two subjects' facts apart.
    encyclopedia[:JOINED_DUIE_COUNT] = [
        concatenate(pair, "。") for pair in batched(encyclopedia[:JOINED_DUIE_COUNT], 2, strict=True)
    ]

    labelled = [
        document for name in ("zh-news.jsonl", "zh-invented.jsonl") for document in load_labelled(data_directory, name)
    ]
    for entity in (entity for document in labelled for entity in document.entities if entity.label in EVENT_LABELS):
        entity.meta["event"] = True
    entity_labels = sorted({entity.label for document in labelled + encyclopedia for entity in document.entities})
    news_labels = {relation.label for document in labelled for relation in document.relations}
    other_labels = {relation.label for document in encyclopedia for relation in document.relations} - news_labels

    def complete(documents: list[Document]) -> list[Document]:
        return [mark_complete(item, entity_labels, news_labels, other_labels, IMPLIED_LABELS) for item in documents]

    train = [document for document in labelled if not is_validation(document)]
    verdicts = list(filterfalse(is_validation, load_labelled(data_directory, "zh-verdicts.jsonl")))
    return {
        "news": complete([*train, *augment(train, "")]) + verdicts * VERDICT_REPEAT_COUNT,
        "encyclopedia": encyclopedia,
        "pairs": [*read_msra(data_directory), *list(read_finre(data_directory))[::2]],
        "validation": list(map(relate_names, complete(list(filter(is_validation, labelled))))),
        "encyclopedia-validation": duie[DUIE_VALIDATION],
        "duie-test": duie[DUIE_TEST],
    }
