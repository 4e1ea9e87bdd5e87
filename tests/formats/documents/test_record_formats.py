"""Formats that consist of JSON records."""

import json

import pytest

from hf_kg import Document, Entity, InputError, InputWarning, Relation, read
from hf_kg.formats import read_annotated, stream

pytestmark = pytest.mark.filterwarnings("error::hf_kg.InputWarning")

TEXT = "岑澜住在雾岭市"
SPANS = [[0, 2, "人物"], [4, 7, "地点"]]
SPAN_OBJECTS = [
    {"id": 7 + index, "start_offset": start, "end_offset": end, "label": label}
    for index, (start, end, label) in enumerate(SPANS)
]
VALID_RECORD = {"text": TEXT, "label": SPANS}


@pytest.mark.parametrize(
    "record",
    [
        {"data": TEXT, "label": SPANS},
        {"data": TEXT, "label": {"entities": SPAN_OBJECTS}},
        {"text": TEXT, "label": SPANS},
        {"text": TEXT, "entities": SPAN_OBJECTS, "relations": []},
        {"text": TEXT, "labels": [["0", 2.0, "人物"], [4, 7, " 地点"]]},
        {"text": TEXT, "annotations": SPAN_OBJECTS},
        {"text": TEXT, "entities": [{"start": start, "end": end, "label": label} for start, end, label in SPANS]},
        {"text": TEXT, "label": [{"start": start, "end": end, "labels": [label]} for start, end, label in SPANS]},
    ],
)
def test_all_doccano_variants_give_the_same_document(write_file, record):
    assert read(write_file([record])) == [Document(TEXT, [Entity(0, 2, "人物"), Entity(4, 7, "地点")], id=0)]


@pytest.mark.parametrize(
    "serialize",
    [
        lambda records: json.dumps(records),
        lambda records: json.dumps(records, indent=2),
        lambda records: "\n".join(json.dumps(record, indent=1) for record in records),
        lambda records: "\r\n\r\n".join(map(json.dumps, records)),
        lambda records: "".join(map(json.dumps, records)),
    ],
)
def test_all_json_layouts_give_the_same_documents(write_file, serialize):
    assert read(write_file(serialize([VALID_RECORD, VALID_RECORD]), "any.txt")) == read(
        write_file([VALID_RECORD, VALID_RECORD])
    )


def test_record_without_text_goes_to_on_error_and_other_records_are_read(write_file):
    lines = [json.dumps(VALID_RECORD), "", json.dumps({"text": TEXT, "entities": SPAN_OBJECTS}), '{"label": []}']
    path, errors = write_file("\n".join(lines)), []
    assert [(document.line, document.relations) for document in stream([path], on_error=errors.append)] == [
        (1, []),
        (3, []),
    ]
    with pytest.raises(InputError, match=r"data.jsonl:4: the field 'text' or 'data'.* is missing") as error_info:
        read(path)
    assert list(map(str, errors)) == [str(error_info.value)]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"data":"Tamsin Roake left.","label":["entities"]}', "not a span list"),
        ('{"text": "a", "label": [[0, "x", "A"]]}', "not an integer"),
        ('{"text": "a", "label": [[0, 1]]}', "not a span"),
        ('{"text": "a", "label": {"name": {"a": [[0, 0]]}}}', "not a label"),
        ('{"text": "a", "entities": [], "relations": [3]}', "wrong structure"),
        ('{"text": "a", "format_version": 3}', "Upgrade"),
        ('{"text": "\\ud83d"}', "unpaired UTF-16 surrogate"),
        ('{"text": "a"', "not valid JSON"),
        ('{"text": "a", "meta": ' + "[" * 100_000, "too deep"),
        ("7", "not a record"),
    ],
    ids=range(10),
)
def test_invalid_record_is_an_error_with_its_line(write_file, line, message):
    with pytest.raises(InputError, match=f"data.jsonl:2: .*{message}"):
        read(write_file(f"{json.dumps(VALID_RECORD)}\n{line}\n"))


def test_truncated_array_is_an_error(write_file):
    with pytest.raises(InputError, match="is not closed"):
        read(write_file(json.dumps([VALID_RECORD, VALID_RECORD])[:-1]))


def test_annotations_are_found_after_many_plain_records(write_file):
    assert len(read(write_file([{"text": "plain"}] * 60 + [VALID_RECORD]))[-1].entities) == 2


def test_read_annotated_rejects_an_export_without_annotations(write_file):
    path = write_file([{"text": "a", "entities": [], "relations": []}] * 3)
    with pytest.warns(InputWarning, match="3 of 3"), pytest.raises(InputError, match="3 of 3 documents are unann"):
        read_annotated(path)


def test_doccano_reads_relations_and_classes_and_reports_dangling_ids(write_file, get_summary):
    entities = [SPAN_OBJECTS[0] | {"label": "人物##正向"}, SPAN_OBJECTS[1]]
    relations = [{"from_id": 7, "to_id": 8, "type": "住在"}, {"from_id": 7, "to_id": 99, "type": "认识"}]
    with pytest.warns(InputWarning, match=r"(?s)dangling relation \(1\).*data.jsonl:1: 认识 from id 7 to id 99"):
        (document,) = read(
            write_file([{"id": "a", "text": TEXT, "entities": entities, "relations": relations, "cats": ["新闻"]}])
        )
    assert get_summary(document)[1:] == ([("岑澜", "人物"), ("雾岭市", "地点")], [("岑澜", "住在", "雾岭市")])
    assert (document.id, document.classes, document.entities[0].classes) == ("a", ["新闻"], ["正向"])


def test_label_studio_left_relation_is_reversed(write_file, get_summary):
    result = [
        {"type": "relation", "from_id": "a", "to_id": "b", "direction": "left", "labels": ["employs"]},
        {"id": "a", "type": "labels", "value": {"start": 0, "end": 9, "text": "Orla Venn", "labels": ["PER"]}},
        {"id": "a", "type": "choices", "value": {"start": 0, "end": 9, "choices": ["new"]}},
        {"id": "b", "type": "labels", "value": {"start": 17, "end": 26, "text": "Quillmark", "labels": ["ORG"]}},
        {"id": "c", "type": "choices", "value": {"choices": ["hiring"]}},
    ]
    annotations = [{"result": result}, {"result": [], "was_cancelled": True}]
    (document,) = read(
        write_file(json.dumps([{"data": {"body": "Orla Venn joined Quillmark"}, "annotations": annotations}]))
    )
    assert get_summary(document)[2] == [("Quillmark", "employs", "Orla Venn")]
    assert (document.classes, [entity.classes for entity in document.entities]) == (["hiring"], [["new"], []])


def test_spert_ends_are_exclusive_and_scierc_ends_inclusive(write_file, get_summary):
    entities = [{"type": "PER", "start": 0, "end": 2}, {"type": "LOC", "start": 4, "end": 5}]
    tokens = ["Orla", "Venn", ".", "In", "Ashby"]
    spert_record = {"tokens": tokens, "entities": entities, "relations": [{"type": "in", "head": 0, "tail": 1}]}
    ner, relations = [[[0, 1, "PER"]], [[4, 4, "LOC"]]], [[[0, 1, 4, 4, "in"]], []]
    scierc_record = {"sentences": [tokens[:3], tokens[3:]], "ner": ner, "relations": relations}
    expected = "Orla Venn . In Ashby", [("Orla Venn", "PER"), ("Ashby", "LOC")], [("Orla Venn", "in", "Ashby")]
    assert list(map(get_summary, read(write_file([spert_record, scierc_record])))) == [expected] * 2


def test_docred_relates_clusters_and_names_relations(write_file, get_summary):
    def build_mention(sentence_index, start):
        return {"sent_id": sentence_index, "pos": [start, start + 1], "type": "X"}

    record = {
        "title": "Orla",
        "sents": [["Orla", "sang"], ["Venn", "left", "Ashby"]],
        "vertexSet": [[build_mention(0, 0), build_mention(1, 0)], [build_mention(1, 2)]],
        "labels": [{"h": 0, "t": 1, "r": "P19"}],
    }
    write_file('{"P19": "place of birth"}', "rel_info.json")
    (document,) = read(write_file([record]).parent)
    assert get_summary(document)[2] == [("Orla", "place of birth", "Ashby")]
    assert [(entity.text, entity.cluster) for entity in document.entities] == [("Orla", 0), ("Venn", 0), ("Ashby", 1)]
    assert (document.id, document.relations[0].between) == ("Orla", "clusters")


def test_triples_without_offsets_mark_every_occurrence(write_file):
    triple = {"subject": "岑澜", "subject_type": "人物", "predicate": "检查", "object_type": {"@value": "项目"}}
    triples = [triple | {"object": {"@value": "CT"}}, triple | {"object": "核磁"}]
    with pytest.warns(InputWarning, match="'核磁' is not found"):
        (document,) = read(write_file([{"text": "岑澜做CTA，岑澜做CT", "spo_list": triples}]))
    assert document.entities == [
        Entity(0, 2, "人物", "岑澜", cluster=0),
        Entity(7, 9, "人物", "岑澜", cluster=0),
        Entity(10, 12, "项目", "CT", cluster=1),
    ]
    assert document.relations == [Relation(0, 2, "检查", between="clusters")]


def test_duee_event_becomes_a_trigger_with_role_relations(write_file, get_summary):
    arguments = [{"role": "裁员方", "argument": "青禾堂", "argument_start_index": 0}]
    event = {"event_type": "裁员事件", "trigger": "裁员", "trigger_start_index": 3, "arguments": arguments}
    (document,) = read(write_file([{"text": "青禾堂裁员", "event_list": [event]}]))
    assert get_summary(document)[1:] == ([("裁员", "裁员事件"), ("青禾堂", "裁员方")], [("裁员", "裁员方", "青禾堂")])


def test_uie_prompts_merge_into_their_documents(write_file, get_summary):
    def build_example(prompt, *answers, content="岑澜的目的地是雾岭"):
        results = [{"text": text, "start": start, "end": start + len(text)} for text, start in answers]
        return {"content": content, "prompt": prompt, "result_list": results}

    first, second = read(
        write_file(
            [
                build_example("岑澜的行程的终点", ("雾岭", 7)),
                build_example("date of birth", ("1990", 9), content="birth in 1990"),
                build_example("目的地", ("雾岭", 7)),
                build_example("雾岭的行程的终点"),
                build_example("人物", ("岑澜", 0)),
                build_example("情感倾向[正向,负向]", ("负向", -4)),
                build_example("岑澜的情感倾向[正向,负向]", ("正向", -7)),
            ]
        )
    )
    assert get_summary(first)[1:] == ([("雾岭", "目的地"), ("岑澜", "人物")], [("岑澜", "行程的终点", "雾岭")])
    assert (first.classes, first.entities[1].classes) == (["负向"], ["正向"])
    assert get_summary(second)[1:] == ([("1990", "date of birth")], [])
