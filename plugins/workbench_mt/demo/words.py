"""The demo's Uyghur and Chinese words, and which of them go together. Commonest come first."""

from typing import NamedTuple

from workbench_mt.demo.uyghur import Person


class Word(NamedTuple):
    ug: str
    zh: str
    measure: str = ""
    """The classifier that Chinese counts a noun with. Uyghur has nothing to translate it from."""


class Verb(NamedTuple):
    past_stem: str
    future_stem: str
    zh: str


class Topic(NamedTuple):
    """Things, with what is done to them, what they are like and where that happens."""

    nouns: tuple[Word, ...]
    verbs: tuple[Verb, ...]
    adjectives: tuple[Word, ...]
    places: tuple[Word, ...]


def _words(*entries: str) -> tuple[Word, ...]:
    return tuple(Word(*entry.split("|")) for entry in entries)


PRONOUNS: dict[Word, Person] = {
    Word("مەن", "我"): "I",
    Word("ئۇ", "他"): "third",
    Word("بىز", "我们"): "we",
    Word("سىز", "您"): "you",
    Word("ئۇلار", "他们"): "third",
}
PEOPLE = _words(
    "بالا|孩子",
    "ئوقۇغۇچى|学生",
    "مۇئەللىم|老师",
    "دوختۇر|医生",
    "دېھقان|农民",
    "ئىشچى|工人",
    "قىز|姑娘",
    "مېھمان|客人",
    "شوپۇر|司机",
    "ئاشپەز|厨师",
    "يازغۇچى|作家",
    "سودىگەر|商人",
)
PAST_TIMES = _words("تۈنۈگۈن|昨天", "بۈگۈن|今天", "ئەتىگەندە|早上", "بايا|刚才")
FUTURE_TIMES = _words("ئەتە|明天", "بۈگۈن|今天", "كەچتە|晚上", "ئۆگۈنلۈككە|后天")
NUMBERS = _words("بىر|一", "ئىككى|两", "ئۈچ|三", "تۆت|四", "بەش|五")
GO = Verb("بار", "بارى", "去")

_BUY = Verb("ئال", "ئالى", "买")
_SELL = Verb("سات", "ساتى", "卖")
_SEE = Verb("كۆر", "كۆرى", "看")
_WASH = Verb("يۇ", "يۇيى", "洗")
_NEW, _OLD, _BIG, _SMALL = _words("يېڭى|新", "كونا|旧", "چوڭ|大", "كىچىك|小")
_RED, _WHITE, _BLACK, _SWEET = _words("قىزىل|红", "ئاق|白", "قارا|黑", "تاتلىق|甜")
_HOME, _MARKET, _SHOP, _VILLAGE = _words("ئۆي|家里", "بازار|市场", "دۇكان|商店", "يېزا|农村")

TOPICS = (
    Topic(
        _words(
            "ئالما|苹果|个",
            "نان|馕|个",
            "تاۋۇز|西瓜|个",
            "ئۈزۈم|葡萄|串",
            "قوغۇن|甜瓜|个",
            "ئۆرۈك|杏子|个",
            "ئانار|石榴|个",
            "شاپتۇل|桃子|个",
            "سەۋزە|胡萝卜|根",
            "نەشپۈت|梨|个",
            "كەمپۈت|糖果|块",
            "ئەنجۈر|无花果|个",
        ),
        (Verb("يې", "يەي", "吃"), _BUY, _SELL),
        (_SWEET, _BIG, _SMALL),
        (_MARKET, _HOME, Word("باغ", "果园")),
    ),
    Topic(
        _words(
            "كىتاب|书|本",
            "خەت|信|封",
            "ماقالە|文章|篇",
            "شېئىر|诗|首",
            "ھېكايە|故事|个",
            "رومان|小说|部",
            "خەۋەر|新闻|条",
            "دوكلات|报告|份",
            "چۆچەك|童话|篇",
        ),
        (Verb("ئوقۇ", "ئوقۇي", "读"), Verb("ياز", "يازى", "写"), _SEE),
        (_NEW, Word("ئۇزۇن", "长"), Word("ياخشى", "好"), Word("قىسقا", "短")),
        (*_words("مەكتەپ|学校", "كۇتۇپخانا|图书馆", "سىنىپ|教室", "ئىشخانا|办公室"), _HOME),
    ),
    Topic(
        _words(
            "چاي|茶|杯",
            "سۇ|水|杯",
            "سۈت|牛奶|杯",
            "شورپا|汤|碗",
            "قەھۋە|咖啡|杯",
            "شەربەت|果汁|瓶",
            "قېتىق|酸奶|碗",
        ),
        (Verb("ئىچ", "ئىچى", "喝"), _BUY),
        (Word("قىزىق", "热"), Word("سوغۇق", "凉"), _SWEET),
        (Word("ئاشخانا", "饭馆"), _HOME, Word("چايخانا", "茶馆")),
    ),
    Topic(
        _words(
            "كىيىم|衣服|件",
            "ئاياغ|鞋|双",
            "كۆڭلەك|衬衫|件",
            "ئىشتان|裤子|条",
            "چاپان|外套|件",
            "پايپاق|袜子|双",
            "ئۆتۈك|靴子|双",
            "يوپكا|裙子|条",
        ),
        (Verb("كىي", "كىيى", "穿"), _WASH, _BUY),
        (_NEW, _RED, _WHITE, _OLD, _BLACK),
        (_SHOP, _HOME, Word("شەھەر", "城里")),
    ),
    Topic(
        _words(
            "قوي|羊|只",
            "ئات|马|匹",
            "كالا|牛|头",
            "توخۇ|鸡|只",
            "مۈشۈك|猫|只",
            "بېلىق|鱼|条",
            "ئېشەك|驴|头",
            "تۆگە|骆驼|头",
            "توشقان|兔子|只",
            "كەپتەر|鸽子|只",
        ),
        (Verb("باق", "باقى", "养"), _SELL, Verb("تۇت", "تۇتى", "抓")),
        (_WHITE, _BLACK, _SMALL, _BIG),
        (_VILLAGE, Word("ھويلا", "院子里"), _MARKET, Word("يايلاق", "草原")),
    ),
)
