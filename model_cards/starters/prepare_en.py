"""The training and validation documents of the `en` starter."""

import html
import json
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, filterfalse, permutations
from pathlib import Path
from typing import Any

from corpus_texts import detokenize, read_file, read_records
from documents import (
    VERDICT_REPEAT_COUNT,
    add_reversed,
    augment,
    find_nearest_pair,
    get_gap,
    is_validation,
    load_labelled,
    mark_complete,
    relate_names,
)

from hf_kg import Document, Entity, Relation
from hf_kg.document import ANY_RELATION, UNKNOWN_TYPE, PartialSupervision

NEWS_ENTITY_LABELS = ["LOC", "MISC", "ORG", "PER", "TITLE"]
DOCRED_ENTITY_LABELS = ["LOC", "MISC", "NUM", "ORG", "PER", "TIME"]
EXCERPT_SENTENCE_COUNT = 3
# Subsampling keeps the run within about an hour on one CPU core.
DOCRED_STRIDE, PAIR_STRIDE = 6, 3
REDOCRED_TRAIN, REDOCRED_VALIDATION = slice(0, 414), slice(414, 450)
ADMINISTRATIVE_LABEL = "located in the administrative territorial entity"
# DocRED labels these wherever a reader could infer them. They count as stated only between adjacent names.
INFERRED_LABELS = {
    ADMINISTRATIVE_LABEL,
    "applies to jurisdiction",
    "contains administrative territorial entity",
    "continent",
    "country",
    "country of citizenship",
    "country of origin",
}
ADJACENT_GAPS = {"", ",", "in", "in the", "of", "of the", "'s", "is a", "is an", "was a", "was an"}
LEADER_LABELS = {"chairperson", "head of government", "head of state"}
# A label of the guidelines, and the labels outside them that may hold wherever it does.
IMPLIED_LABELS = {
    "capital": ["capital of"],
    "child": ["father", "mother"],
    "country": ["applies to jurisdiction", "country of origin"],
    "head of": sorted(LEADER_LABELS),
    "located in": [ADMINISTRATIVE_LABEL, "contains administrative territorial entity", "continent"],
    "parent organization": ["has part", "part of", "subsidiary"],
    "participant of": ["conflict", "participant"],
    **{label: ["creator", "notable work"] for label in ("author", "composer", "director", "performer")},
}
# KnowledgeNet's property: the label, its head and tail types, and whether the subject is the tail.
KNOWLEDGENET_PROPERTIES = {
    "CEO": ("head of", "PER", "ORG", True),
    "CHILD_OF": ("child", "PER", "PER", True),
    "DATE_FOUNDED": ("inception", "ORG", "TIME", False),
    "EDUCATED_AT": ("educated at", "PER", "ORG", False),
    "FOUNDED_BY": ("founded by", "ORG", "PER", False),
    "HEADQUARTERS": ("headquarters location", "ORG", "LOC", False),
    "POLITICAL_AFFILIATION": ("member of political party", "PER", "ORG", False),
    "SPOUSE": ("spouse", "PER", "PER", False),
    "SUBSIDIARY_OF": ("parent organization", "ORG", "ORG", False),
}
NAME = re.compile(r"(?!(?:He|She|His|Her|Its?|I|We|Our|My|The|They|Their)\b)[A-Z\d]")
# CORE's relation: the label, and whether its first entity is the tail.
CORE_RELATIONS = {
    "acquired_by": ("acquired", True),
    "subsidiary_of": ("parent organization", False),
}
CORE_UNRELATED = ("client_of", "competitor_of", "regulated_by", "traded_on", "undefined")
DATE = re.compile(r"\b(?:(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day|(?<=\b[Ii]n )(?:19|20)\d\d)\b")
REFINEMENT_SAMPLE_SIZE = 550
REFINEMENT_REPEAT_COUNT = 4


def cut_excerpts(record: dict[str, Any], label_names: dict[str, str], is_complete: bool) -> Iterator[Document]:
    """Yield excerpts of a DocRED article, with only the triples that each supports.

    If the article's labels are complete, a pair without a triple is a negative.
    """
    for first in range(0, len(record["sents"]), EXCERPT_SENTENCE_COUNT):
        sentences = record["sents"][first : first + EXCERPT_SENTENCE_COUNT]
        text, offsets = detokenize(token for sentence in sentences for token in sentence)
        token_starts = dict(enumerate(accumulate([0, *map(len, sentences[:-1])]), first))
        entities, sentence_ids, mentions = [], [], defaultdict(list)
        for cluster, vertex in enumerate(record["vertexSet"]):
            for mention in vertex:
                if mention["sent_id"] in token_starts:
                    start, stop = (token_starts[mention["sent_id"]] + index for index in mention["pos"])
                    mentions[cluster].append(len(entities))
                    entities.append(Entity(offsets[start][0], offsets[stop - 1][1], mention["type"]))
                    sentence_ids.append(mention["sent_id"])
        document = Document(text, entities, partial=PartialSupervision(complete_entities=DOCRED_ENTITY_LABELS))
        open_pairs, related_clusters = set(), set()
        for triple in record["labels"]:
            related_clusters.add(frozenset((triple["h"], triple["t"])))
            if not (pair := find_nearest_pair(document, mentions[triple["h"]], mentions[triple["t"]])):
                continue
            label, pair_sentences = label_names[triple["r"]], {sentence_ids[index] for index in pair}
            # An article's later sentences refer to its topic, which is its first entity, by pronouns.
            has_topic = 0 in (triple["h"], triple["t"])
            if label in INFERRED_LABELS:
                is_stated = len(pair_sentences) == 1 and get_gap(document, *pair).strip() in ADJACENT_GAPS
                if len(pair_sentences) > 1 and not has_topic:
                    document.partial.negatives += derive_labels(document, Relation(*pair, label))
            elif len(pair_sentences) == 1:
                is_stated = pair_sentences <= set(triple["evidence"] or pair_sentences)
            else:
                is_stated = has_topic and pair_sentences <= set(triple["evidence"])
            if is_stated:
                document.relations += derive_labels(document, Relation(*pair, label))
            if label in INFERRED_LABELS or not is_stated:
                open_pairs.add(frozenset(pair))
        if is_complete:
            stated_pairs = {frozenset((relation.head, relation.tail)) for relation in document.relations} - open_pairs
            clusters = {index: cluster for cluster, indices in mentions.items() for index in indices}
            document.partial.negatives += [
                Relation(*pair, ANY_RELATION)
                for pair in permutations(clusters, 2)
                if frozenset(pair) in stated_pairs or frozenset(map(clusters.get, pair)) not in related_clusters
            ]
        yield document


def derive_labels(document: Document, relation: Relation) -> list[Relation]:
    """Return a DocRED relation together with its equivalent under the guidelines."""
    if relation.label in LEADER_LABELS:
        return [relation, Relation(relation.tail, relation.head, "head of")]
    if relation.label in (ADMINISTRATIVE_LABEL, "country") and document.entities[relation.head].label == "LOC":
        return [relation, replace(relation, label="located in")]
    return add_reversed([relation])


def read_knowledgenet(data_directory: Path) -> Iterator[Document]:
    """Yield each passage with its facts between names. A property is judged for all the names that it marks."""
    facts = defaultdict(list)
    table = read_file(next(data_directory.glob("knowledgenet/*")))
    for name, markup in re.findall(r">([A-Z_]+)</td><td[^>]*><p>(.*?)</p>", table, re.DOTALL):
        text, spans = "", {}
        for role, marked, plain in re.findall(r'<span id="(\w+)">(.*?)</span>|([^<]+)', markup.strip(), re.DOTALL):
            piece = html.unescape(re.sub("<[^>]*>", "", marked or plain))
            spans[role], text = (len(text), len(text) + len(piece)), text + piece
        if name in KNOWLEDGENET_PROPERTIES and {"subject", "object"} <= spans.keys():
            facts[text].append((name, spans["subject"], spans["object"]))
    for text, rows in facts.items():
        indices, relations = {}, []
        for name, *spans in rows:
            label, head_type, tail_type, is_reversed = KNOWLEDGENET_PROPERTIES[name]
            if all(NAME.match(text[start:end]) for start, end in spans):
                ends = zip(spans[::-1] if is_reversed else spans, (head_type, tail_type), strict=True)
                relations.append(
                    Relation(*(indices.setdefault((*span, kind), len(indices)) for span, kind in ends), label)
                )
        if relations and len(text) < 500:
            partial = PartialSupervision(complete_relations=sorted({relation.label for relation in relations}))
            yield Document(text, [Entity(*fields) for fields in indices], add_reversed(relations), partial=partial)


def read_core(data_directory: Path) -> Iterator[Document]:
    """Yield CORE's sentences, each with one judged pair of untyped entities."""
    for record in read_records(data_directory / "core/train.json.gz"):
        text, offsets = detokenize(record["context"])
        spans = [(offsets[record[f"{end}_start"]][0], offsets[record[f"{end}_end"]][1]) for end in ("e1", "e2")]
        entities = [Entity(*span, UNKNOWN_TYPE) for span in spans]
        if not all(NAME.match(text[start:end]) and text[end - 1].isalnum() for start, end in spans):
            continue
        if record["relation"] in CORE_RELATIONS:
            label, is_reversed = CORE_RELATIONS[record["relation"]]
            relation = (
                Relation(1, 0, label) if is_reversed != bool(record["invert_relation"]) else Relation(0, 1, label)
            )
            partial = PartialSupervision(complete_relations=[label])
            yield Document(text, entities, add_reversed([relation]), partial=partial)
        elif record["relation"] in CORE_UNRELATED:
            yield Document(
                text, entities, partial=PartialSupervision(complete_relations=["acquired", "parent organization"])
            )


def add_unrelated_dates(document: Document) -> Document:
    """Mark the weekdays and years that the guidelines leave out, so that pairs with them train as negatives."""
    dates = [
        Entity(*match.span(), "TIME")
        for match in DATE.finditer(document.text)
        if not any(entity.start < match.end() and match.start() < entity.end for entity in document.entities)
    ]
    return replace(document, entities=document.entities + dates)


def select_refinement_documents(documents: list[Document]) -> list[Document]:
    """Return a sample that favours dates and links between people and organisations, and repeat the marriages."""

    def has_affiliation(document: Document) -> bool:
        return any({*get_signature(document, relation)[::2]} == {"PER", "ORG"} for relation in document.relations)

    groups = [filter(has_affiliation, documents), (item for item in documents if DATE.search(item.text)), documents]
    sample = [item for group in groups for item in random.Random(0).sample(list(group), REFINEMENT_SAMPLE_SIZE)]
    marriages = [item for item in documents if any(relation.label == "spouse" for relation in item.relations)]
    return [
        *sample,
        *marriages,
        *augment(marriages, " "),
        *list(filter(has_affiliation, marriages)) * REFINEMENT_REPEAT_COUNT,
    ]


def prepare(data_directory: Path) -> dict[str, list[Document]]:
    """Return the documents of each file that the recipe names."""
    labelled = [
        document for name in ("en-news.jsonl", "en-invented.jsonl") for document in load_labelled(data_directory, name)
    ]
    relabelled_indices = {document.id for document in labelled if document.source == "docred"}
    label_names = json.loads(read_file(data_directory / "redocred/rel_info.json"))
    redocred = read_records(data_directory / "redocred/dev_revised.json.gz")
    titles = {record["title"] for record in redocred}
    encyclopedia, encyclopedia_validation = (
        [excerpt for record in redocred[part] for excerpt in cut_excerpts(record, label_names, is_complete=True)]
        for part in (REDOCRED_TRAIN, REDOCRED_VALIDATION)
    )
    encyclopedia += [
        next(cut_excerpts(record, label_names, is_complete=False))
        for index, record in enumerate(read_records(data_directory / "docred-train/train_annotated.json.gz"))
        if record["title"] not in titles and index not in relabelled_indices and index % DOCRED_STRIDE == 0
    ]
    pairs = [*read_knowledgenet(data_directory), *read_core(data_directory)][::PAIR_STRIDE]

    signatures = {get_signature(document, relation) for document in labelled for relation in document.relations}
    news_labels = {label for _, label, _ in signatures}
    # In the guidelines a place is `located in` a country. `country` stays selectable for places too.
    signatures.add(("LOC", "country", "LOC"))
    countries = {
        document.entities[relation.tail].text
        for document in encyclopedia
        for relation in document.relations
        if relation.label == "country"
    }
    for document in labelled:
        document.relations += [
            replace(relation, label="country")
            for relation in document.relations
            if relation.label == "located in" and document.entities[relation.tail].text in countries
        ]

    counts = Counter(get_signature(document, relation) for document in encyclopedia for relation in document.relations)
    other_labels = {label for _, label, _ in counts} - news_labels
    for label in other_labels:
        own_counts = {signature: count for signature, count in counts.items() if signature[1] == label}
        signatures |= {signature for signature, count in own_counts.items() if count >= max(own_counts.values()) / 5}
    for document in encyclopedia + encyclopedia_validation:
        document.relations = [link for link in document.relations if get_signature(document, link) in signatures]
    shared_labels = sorted(news_labels.intersection(label_names.values()))
    # Labels outside the guidelines have no validation data in news, which leaves them disabled by default.
    for document in encyclopedia_validation:
        document.relations = [relation for relation in document.relations if relation.label in news_labels]
        # In the news corpus, ANY_RELATION would also judge the labels that DocRED does not annotate.
        document.partial.negatives = [
            replace(negative, label=label)
            for negative in document.partial.negatives
            for label in (shared_labels if negative.label == ANY_RELATION else [negative.label])
        ]

    def complete(documents: list[Document]) -> list[Document]:
        return [
            mark_complete(document, NEWS_ENTITY_LABELS, news_labels, other_labels, IMPLIED_LABELS)
            for document in documents
        ]

    train = [document for document in labelled if not is_validation(document)]
    validation = complete(list(filter(is_validation, labelled))) + encyclopedia_validation
    verdicts = list(filterfalse(is_validation, load_labelled(data_directory, "en-verdicts.jsonl")))
    news = complete([*train, *augment(train, " ")]) + verdicts * VERDICT_REPEAT_COUNT
    refinement = complete(list(map(add_unrelated_dates, select_refinement_documents(train))))
    # Training infers the labels and signatures from its data, so the second stage needs an example of each.
    examples = {get_signature(item, link): item for item in pairs + news + encyclopedia for link in item.relations}
    return {
        "news": news,
        "encyclopedia": encyclopedia,
        "pairs": pairs,
        "refinement": [*refinement, *examples.values(), *encyclopedia[::DOCRED_STRIDE]],
        "validation": list(map(relate_names, validation)),
    }


def get_signature(document: Document, relation: Relation) -> tuple[str, str, str]:
    return document.entities[relation.head].label, relation.label, document.entities[relation.tail].label
