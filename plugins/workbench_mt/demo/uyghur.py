"""As much Uyghur morphology as the demo's sentences need."""

from typing import Literal

Case = Literal["accusative", "dative", "locative"]
Person = Literal["I", "we", "you", "third"]

_BACK, _FRONT = "اوۇ", "ەۆۈ"
_VOWELS = _BACK + _FRONT + "ىې"
_VOICELESS_AT_END = "پتچخسشفقكھبدگغ"
_FUTURE_ENDINGS = {"I": "مەن", "we": "مىز", "you": "سىز", "third": "دۇ"}
_PAST_ENDINGS = {"we": "ۇق", "you": "ىڭىز", "third": "ى"}


def plural(noun: str) -> str:
    return _raised(noun) + ("لەر" if _is_front(noun) else "لار")


def decline(noun: str, case: Case) -> str:
    """Add a case suffix, in harmony with the noun's vowels and its last sound."""
    is_voiceless = noun[-1] in _VOICELESS_AT_END
    back, front = {
        "accusative": ("نى", "نى"),
        "dative": ("قا", "كە") if is_voiceless else ("غا", "گە"),
        "locative": ("تا", "تە") if is_voiceless and noun[-1] != "غ" else ("دا", "دە"),
    }[case]
    return _raised(noun) + (front if _is_front(noun) else back)


def past(stem: str, person: Person) -> str:
    """The simple past. The first person's vowel is rounded after a rounded one."""
    last_vowel = [letter for letter in stem if letter in _VOWELS][-1]
    first_person = "ۇم" if last_vowel in "وۇ" else "ۈم" if last_vowel in "ۆۈ" else "ىم"
    consonant = "ت" if stem[-1] in _VOICELESS_AT_END else "د"
    return stem + consonant + _PAST_ENDINGS.get(person, first_person)


def future(stem: str, person: Person) -> str:
    """The present-future, from a stem that already has its linking vowel."""
    return stem + _FUTURE_ENDINGS[person]


def _is_front(word: str) -> bool:
    """The last vowel that is not neutral decides. Without one, a word counts as back."""
    deciding = [letter for letter in word if letter in _BACK + _FRONT]
    return bool(deciding) and deciding[-1] in _FRONT


def _raised(noun: str) -> str:
    """A final a or e becomes i before a suffix."""
    return noun[:-1] + "ى" if noun[-1] in "اە" else noun
