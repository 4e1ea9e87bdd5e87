"""Word lists for normalization. ``tools/build_lexicon.py`` generates that of frequent English words."""

from functools import cache
from pathlib import Path

LEXICON_PATH = Path(__file__).with_name("lexicon.txt")
SURNAMES = (
    "王李张刘陈杨黄赵吴周徐孙马朱胡郭何林罗郑梁谢宋唐许韩冯邓曹彭曾肖田董袁潘蒋蔡余杜叶程苏魏吕丁沈姚卢姜崔钟谭陆汪范"
    "廖贾韦邹孟熊秦邱尹薛闫雷侯陶贺郝龚邵戴"
)
"""Frequent Chinese surnames, without those that are also frequent words."""
AMBIGUOUS_SURNAMES = (
    "高方白江金石夏付毛段黎史顾万钱严覃武莫孔汤温康施文牛樊葛邢安齐易乔伍庞颜倪庄聂章鲁岳翟殷詹申耿关兰焦俞左柳甘"
    "祝包宁尚符舒阮柯纪梅童凌毕单季裴霍涂苗谷盛曲翁冉骆蓝路游辛靳管柴蒙鲍华喻祁蒲房滕屈饶牟艾尤阳穆农司卓古吉缪简"
    "车项连芦麦褚娄窦戚岑景党宫费卜冷晏席卫米柏宗瞿桂全佟臧闵苟邬边卞姬师仇栾隋商刁沙荣巫寇桑郎甄丛仲虞敖巩佘池查"
    "麻苑迟邝傅萧阎赖洪雍欧"
)
"""Other Chinese surnames, without those that are function words."""


@cache
def load_lexicon() -> dict[str, str]:
    """Return the usual spelling of each word, by its lowercase form. Words that are usually capitalized are absent."""
    return {word.lower(): word for word in LEXICON_PATH.read_text(encoding="ascii").split()}
