"""Numbers as people and journals write them: 0.5, .5, 0,5, 0·5, 1,000, 1 1/2, "twenty-five"."""

import re

_ONES = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
).split()
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
_VALUES = {word: float(value) for value, word in enumerate(_ONES)} | {
    word: 20.0 + 10 * place for place, word in enumerate(_TENS)
}
_SCALES = {"hundred": 100, "thousand": 1000, "million": 1_000_000}
_PARTS = {"half": 2, "third": 3, "quarter": 4, "fifth": 5, "tenth": 10, "hundredth": 100}

_SMALL = "(?:{})".format("|".join(sorted(_VALUES, key=len, reverse=True)))
_SCALE = "(?:{})".format("|".join(_SCALES))
_PART = "(?:{})s?".format("|".join(_PARTS))
_DIGIT = "(?:{}|oh)".format("|".join(_ONES[:10]))
_IN_WORDS = (
    rf"(?:(?:{_SMALL} and )?(?:(?:{_SMALL}|a)[ -]{_PART}|half)(?: of)?(?: an?)?"
    rf"|(?:{_SMALL} )?point(?: {_DIGIT}){{1,4}}"
    rf"|(?:{_SMALL}|a(?= {_SCALE}))(?: {_SCALE}(?: and(?= {_SMALL}))?|(?<=ty)[ -]{_DIGIT}"
    rf"|(?<=[dn]) {_SMALL}){{0,6}})\b"
)
_IN_DIGITS = (
    r"(?:[0-9]{1,2} )?[1-3]/[2-48](?![0-9])"
    r"|(?:[1-9][0-9]{0,2}(?:,[0-9]{3}| 000){1,4}(?![0-9])(?:\.[0-9]{1,9})?"
    r"|[0-9]{1,15}(?:[.,·][0-9]{1,15})?|\.[0-9]{1,15})"
    rf"(?: {_SCALE}\b| ?[x×] ?10\^-?[0-9]{{1,2}}|\^-?[0-9](?![0-9]))?"
)
NUMBER = f"(?:{_IN_DIGITS}|{_IN_WORDS})"


def value_of(number: str) -> float:
    """The value of a text that matches NUMBER."""
    number = number.lower()
    if number[0].isalpha():
        return _value_of_words(re.split("[ -]", number))
    if power := re.fullmatch(r"(.+?) ?[x×] ?10\^(.+)", number):
        return float(value_of(power[1]) * 10.0 ** int(power[2]))
    if "^" in number:
        base, exponent = number.split("^")
        return float(value_of(base) ** int(exponent)) if value_of(base) else 0.0
    if fraction := re.fullmatch(r"(?:(\d+) )?(\d)/(\d)", number):
        return int(fraction[1] or 0) + int(fraction[2]) / int(fraction[3])
    digits, _, scale = number.rpartition(" ")
    if scale in _SCALES:
        return value_of(digits) * _SCALES[scale]
    # English reads 1,250 as thousands; 0,125 and 1,25 can only be decimals.
    if re.fullmatch(r"[1-9]\d{0,2}(?:[, ]\d{3})+(?:\.\d+)?", number):
        return float(re.sub("[, ]", "", number))
    return float(re.sub("[,·]", ".", number))


def _value_of_words(words: list[str]) -> float:
    if "point" in words:
        place = words.index("point")
        decimals = "".join(str(int(_VALUES.get(word, 0))) for word in words[place + 1 :])
        return _value_of_words(words[:place]) + float(f"0.{decimals}")
    for place, word in enumerate(words):
        if parts := _PARTS.get(word.removesuffix("s")):
            whole = _VALUES[words[0]] if "and" in words else 0
            return whole + (_VALUES.get(words[place - 1], 1) if place else 1) / parts
    total = group = 0.0
    for word in words:
        if word == "hundred":
            group = (group or 1) * 100
        elif word in _SCALES:
            total, group = total + (group or 1) * _SCALES[word], 0
        else:
            group += _VALUES.get(word, 0)
    return total + group
