"""The real starters. One runs only if its encoder is in the cache, so that testing downloads nothing."""

import json
from functools import cache

import pytest
from huggingface_hub import try_to_load_from_cache

import hf_kg
from hf_kg.hub import locations
from tests import toy

# A copy, since the app's tests replace the starters with toy models.
STARTERS = dict(locations.STARTERS)


def read_config(name):
    return json.loads((STARTERS[name] / "config.json").read_bytes())


@cache
def load_starter(name):
    encoder, revision = (read_config(name)[key] for key in ("encoder_name", "encoder_revision"))
    if not try_to_load_from_cache(encoder, "model.safetensors", revision=revision):
        pytest.skip(f"{encoder} has not been downloaded")
    return hf_kg.pipeline(model=STARTERS[name])


def extract_triples(name, text, **options):
    return toy.get_triples(load_starter(name)(text, **options))


@pytest.mark.parametrize("name", ["en", "zh"])
def test_starter_is_under_10_mb_and_each_enabled_label_was_precise_on_validation_data(name):
    assert sum(path.stat().st_size for path in STARTERS[name].iterdir()) < 10_000_000
    config = read_config(name)
    assert len(config["encoder_revision"]) == 40
    thresholds = [row[0] for row in config["curves"]["relation"]]
    enabled = {label: threshold for label, threshold in config["label_thresholds"].items() if threshold}
    assert min(config["label_precisions"][label][thresholds.index(enabled[label])] for label in enabled) >= 0.75
    card = (STARTERS[name] / "README.md").read_text("utf-8")
    assert [label for label in enabled if label not in card] == []


def test_en_reports_one_edge_for_each_fact():
    assert extract_triples("en", "Orla Venn was born in Leeds, England, and founded Quillmark Press in 1998.") == {
        ("Orla Venn", "place of birth", "Leeds"),
        ("Leeds", "located in", "England"),
        ("Quillmark Press", "founded by", "Orla Venn"),
        ("Quillmark Press", "inception", "1998"),
    }


def test_en_reports_a_disabled_label_if_the_schema_selects_it():
    triples = extract_triples("en", "Nairobi is the capital of Kenya.", schema={"LOC": ["capital of"]})
    assert triples == {("Nairobi", "capital of", "Kenya")}


def test_en_does_not_infer_a_country_from_another_sentence():
    triples = extract_triples("en", "Corvane Shipping is based in Rotterdam. Ilse Maranth lives in Toronto, Canada.")
    assert {head for head, _, tail in triples if tail == "Canada"} <= {"Toronto", "Ilse Maranth"}
    assert ("Corvane Shipping", "headquarters location", "Rotterdam") in triples


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("en", "Maren Okafor did not study at Kettlewell University."),
        ("en", "Halvard Mills plans to buy Tern Logistics next year."),
        ("zh", "顾清和从未在松岚科技工作过。"),
    ],
)
def test_denials_and_plans_give_no_edge(name, text):
    assert extract_triples(name, text) == set()


def test_zh_gives_the_time_location_and_casualties_of_an_accident():
    triples = extract_triples("zh", "3月4日上午，河北省青县发生一起交通事故，造成2人死亡、5人受伤。")
    roles = {"时间": "3月4日上午", "地点": "河北省青县", "死亡人数": "2人", "受伤人数": "5人"}
    assert triples == {("交通事故", role, value) for role, value in roles.items()}


def test_zh_keeps_the_facts_of_two_people_apart():
    triples = extract_triples(
        "zh", "岑澜，1988年出生于杭州，毕业于浙江大学。林远舟，1985年出生于成都，毕业于四川大学。"
    )
    schools = {(head, tail) for head, relation, tail in triples if relation == "毕业院校"}
    assert schools == {("岑澜", "浙江大学"), ("林远舟", "四川大学")}
