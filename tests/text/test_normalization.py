import textwrap

import pytest

from hf_kg.text import normalize_layout, normalize_mention, normalize_text

ENGLISH = (
    "Mirren Aldous was born in Carlisle on May 12. She studied at Fenwick College and joined Tolland Mills in 1990."
)
CHINESE = "陆青禾，1968年5月出生于湖南省长沙市，毕业于云岭财经大学，现任沙湾药业有限公司董事长"


def get_lines(text):
    return [line for line in normalize_layout(text).text.split("\n") if line]


@pytest.mark.parametrize(
    "text",
    [
        ENGLISH,
        CHINESE,
        "First sentence.\nSecond sentence.\n\nA new paragraph.\n",
        "标题\n陆青禾（女）说：“好！”面积3平方米",
        "It is 3*4*5, or 2 * 6 * 5, in snake_case_name; m² and ①.",
        "被告人张**与李**相识，电话138****5678或139****1234。",
        "<e1>Mirren</e1> wrote a<b and c>d for AT&T; see [1].",
        "The NBA, NFL and BANK OF ENGLAND agreed.",
        "Call __init__ or obj.__dict__, with __FILE__ and _MAX_SIZE_.",
        "(a+b)*c*d, x**2 + y**2, f(*args, **kwargs), src/*.py,tests/*.py",
        "C# and F#; <unk> <s> List<U>, a <b> c",
        "[Co(NH3)6](NO3)3, HLA-B*27:05 and HLA-A*02, m[[1,2]], [^a-z]",
        "王*明和李*华，高**和方**，王小**、李大**，张***与李***",
        "住**省**市**区**路，北京**科技有限公司诉上海**贸易公司",
        "*ST长河和*ST远川，房间太小~~不推荐~~了",
        "O`Dell and D`Arcy, ``Kit'' and ``Bo'', @_Kit_Wren_, https://example.org/_a_/b_",
        "[Wren]: Hello.",
        "[注]: 陆青禾出生于长沙。",
        ">50%的患者，3*4",
        r"C:\Users\_wren\.git, \\server\share, 3*4",
    ],
)
def test_clean_text_is_unchanged(text):
    assert normalize_text(text).text == text


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\n    "])
def test_english_wraps_are_joined_at_any_width(newline):
    texts = {normalize_text(newline.join(textwrap.wrap(ENGLISH, width))).text for width in range(10, 110)}
    # A break at the end of a sentence, with no other, is indistinguishable from a sentence on each line.
    assert {" ".join(text.split()) if text.count("\n") == text.count(".\n") else text for text in texts} == {ENGLISH}


@pytest.mark.parametrize("text", [CHINESE + "。", CHINESE])
def test_chinese_wraps_are_joined_at_any_width(text):
    for width in range(8, len(text)):
        assert normalize_text("\n".join(textwrap.wrap(text, width))).text == text


@pytest.mark.parametrize(
    "text",
    [
        "Present were:\nMirren Aldous\nTobias Wren\nHattie Lindqvist\nThey met at noon.",
        "The patient took these drugs:\naspirin\nibuprofen",
        "Ann Lee was born in Rome and studied in Oslo\nBob Ray was born in Bern and studied in Riga",
        "Early life\nMirren Aldous was born in Carlisle.",
        "1. Mirren Aldous joined Tolland\n2. Tobias Wren joined Fenwick.",
        "Name: Mirren Aldous\nBorn: Carlisle, UK.",
        "2008年05月12日16:59\n本报长沙讯，沙湾药业今日成立。",
        "Ann: I said that it was late.\nBob: It was not so late then.",
        "陆青禾\n方子舟\n白小川",
        "陆青禾，女，出生于湖南省长沙市\n王舟，男，出生于上海",
    ],
)
def test_lists_headings_and_records_keep_their_lines(text):
    assert normalize_layout(text).text == text


@pytest.mark.parametrize(
    ("wrapped", "expected"),
    [
        ("manu-\nfacturer", "manufacturer"),
        ("Tol-\nland", "Tolland"),
        ("Tol\u00ad\nland", "Tolland"),
        ("MANU-\nFACTURER", "MANUFACTURER"),
        ("Aldous-\nWren", "Aldous-Wren"),
        ("Burton-\non-Trent", "Burton-on-Trent"),
        ("Burton-on-\nTrent", "Burton-on-Trent"),
        ("Leeds-\nbased", "Leeds-based"),
        ("well-\nknown", "well-known"),
        ("co-\ndirector", "co-director"),
        ("EU-\nLibya", "EU-Libya"),
        ("open-\nair", "open-air"),
        ("French-\nlanguage", "French-language"),
        ("Spring-\nfield", "Springfield"),
        ("COVID-\n19", "COVID-19"),
        ("pre-\nand post-war", "pre- and post-war"),
        ("Ki-\nmoon and Ki-moon", "Ki-moon and Ki-moon"),
    ],
)
def test_hyphen_is_removed_only_from_a_split_word(wrapped, expected):
    assert normalize_layout(f"It names {wrapped} twice.").text == f"It names {expected} twice."


@pytest.mark.parametrize(
    ("wrapped", "expected"),
    [
        (
            "沙湾药业有限公司于2007年在长沙\n市工商行政管理局登记成立",
            "沙湾药业有限公司于2007年在长沙市工商行政管理局登记成立",
        ),
        ("她写了《长\n河》和别的书", "她写了《长河》和别的书"),
        ("经过有关部门的DN\nA鉴定，身份已确认。", "经过有关部门的DNA鉴定，身份已确认。"),
        ("该片的导演是Mirren Ald\nous，生于英国。", "该片的导演是Mirren Aldous，生于英国。"),
        ("该片的导演是Mirren\nAldous，英国人。", "该片的导演是Mirren Aldous，英国人。"),
        ("她从前任职于Bank\nof Fenby，已退休。", "她从前任职于Bank of Fenby，已退休。"),
    ],
)
def test_chinese_wrap_is_joined_without_a_comma_and_inside_a_latin_word(wrapped, expected):
    assert normalize_layout(wrapped).text == expected


@pytest.mark.parametrize("name", ["_wren_", "*Wren*", "`wren`", "M&amp;M", "a <b>c</b>"])
def test_annotated_name_keeps_characters_that_resemble_markup(name):
    text = f"See {name} here."
    assert normalize_mention(text, 4, 4 + len(name), is_gold=True) == name
    assert normalize_mention(text, 4, 4 + len(name), is_gold=False) != name


def test_annotated_name_is_unwrapped():
    assert normalize_mention("It is Tol-\nland.", 6, 15, is_gold=True) == "Tolland"


def test_wrap_after_a_chinese_name_in_english_text_is_a_space():
    assert (
        normalize_text("She met Lu Qinghe 陆青禾\nin Oslo last year.").text
        == "She met Lu Qinghe 陆青禾 in Oslo last year."
    )


def test_compatibility_characters_get_their_usual_forms():
    text = "⻓沙⼤学，１．５ＧＢ：Zoe\u0308\u00a0Grifﬁth\u200b  \x1b[1m𝐋𝐭𝐝"
    assert normalize_text(text).text == "长沙大学，1.5GB：Zoë Griffith Ltd"


@pytest.mark.parametrize(
    ("markup", "lines"),
    [
        ("**Mirren** _Aldous_ met `Wren` in ~~Oslo~~ \\*.", ["Mirren Aldous met Wren in Oslo *."]),
        ('[Wren](w_(x).md "Wren") met ![Wren](w.png)[Wren][1].\n\n[1]: https://example.org', ["Wren met Wren."]),
        ("---\ntitle: Notes\n---\n## People ##\nWren left.\n\nPlaces\n------", ["People", "Wren left.", "Places"]),
        ("> ## Note\n> Wren was born in\n> Oslo.", ["Note", "Wren was born in Oslo."]),
        ("* Wren\n* Aldous\n\n```text\na *b*\n```", ["- Wren", "- Aldous", "a *b*"]),
        ("[[Wren]] met [[m|Mirren]][^1].\n\n[^1]: Twice.", ["Wren met Mirren.", "Twice."]),
        (
            "***Wren*** met **Mirren *Aldous*** in __Oslo__, **Note:**twice.",
            ["Wren met Mirren Aldous in Oslo, Note:twice."],
        ),
        ("张**与**陆青禾**相识，**原告**王**主张**赔偿**。", ["张**与陆青禾相识，原告王**主张赔偿。"]),
        ("`*a*` in Oslo[1], 10<sup>6</sup>\n\n[1]: https://example.org", ["*a* in Oslo[1], 10⁶"]),
        ("电影**《长河》**由**陆青禾**执导。", ["电影《长河》由陆青禾执导。"]),
        ("<p>Wren &amp; <a href='x'>Aldous</a><!-- x --></p><script>a<b</script>Oslo", ["Wren & Aldous", "Oslo"]),
        (
            "| Name | **Born** | Firm |\n|---|---|---|\n| *Wren* | Oslo | Tolland |\n| Aldous || A\\|B |",
            ["Name, Born, Firm.", "Name: Wren, Born: Oslo, Firm: Tolland.", "Name: Aldous, Firm: A|B."],
        ),
    ],
)
def test_markup_is_reduced_to_visible_text(markup, lines):
    assert get_lines(markup) == lines


@pytest.mark.parametrize(
    "text", [ENGLISH, "Dr. Wren's firm left the University of Oslo for New York.", "He is a Swedish painter at NASA."]
)
def test_capitals_are_truecased_for_models_only(text):
    assert normalize_text(text.upper()).text == text
    assert normalize_layout(text.upper()).text == text.upper()


def test_fields_and_chinese_names_get_separators_for_models_only():
    assert normalize_text("Ann\tTobias Wren\tOslo\nBob\tYes.").text == "Ann: Tobias Wren, Oslo\nBob: Yes."
    assert normalize_text("陆青禾\n方舟\n白川").text == "陆青禾；\n方舟；\n白川"
    assert normalize_layout("陆青禾\n方舟").get_mention(0, 6) == "陆青禾方舟"
