"""How units, routes and intervals are spelt, each with its size in one canonical unit."""

import math
import re

ONCE = math.inf  # the interval of a single dose
POUND = 0.45359237
TABLET = "(?:tablet|tab|pill|capsule|caplet|chewable|chew|sachet)"


class _Units:
    """Spellings, each with its canonical unit and its size in that unit."""

    def __init__(self, *rows: tuple[str, str, float]) -> None:
        self._rows = [(re.compile(names, re.IGNORECASE), unit, size) for names, unit, size in rows]
        self.pattern = "(?:{})".format("|".join(names for names, _, _ in rows))

    def read(self, spelling: str) -> tuple[str, float]:
        return next((unit, size) for names, unit, size in self._rows if names.fullmatch(spelling))


_GRAM = "gram(?:me)?s?"
_AREA = r"m\^?2|square met(?:re|er)s?|met(?:re|er)s? squared?|sq\.? ?m"
_LITRE = "lit(?:re|er)s?"
_VOLUME_ROWS = (
    (f"mls?|cc|milli{_LITRE}", "mL", 1.0),
    (f"[µu]l|micro{_LITRE}", "mL", 1e-3),
    (f"dl|deci{_LITRE}", "mL", 100.0),
    (f"{_LITRE}|l", "mL", 1000.0),
)
_WEIGHT_ROWS = ((f"kgs?|kilo{_GRAM}|kilos?", "kg", 1.0), ("lbs?|pounds?", "kg", POUND))
MEASURES = _Units(
    (f"mgs?|milli{_GRAM}", "mg", 1),
    (f"[µu]g|mcg|micro{_GRAM}", "mg", 1e-3),
    (f"ng|nano{_GRAM}", "mg", 1e-6),
    (f"pg|pico{_GRAM}", "mg", 1e-9),
    ("gy|grays?", "Gy", 1),
    (f"{_GRAM}|gm|g", "mg", 1000),
    (r"i\.u\.|iu|(?:international )?units?|u", "IU", 1),
    ("miu|mu", "mIU", 1),
    ("meq|milliequivalents?", "mEq", 1),
    ("mmol|millimoles?", "mmol", 1),
    ("[µu]mol", "mmol", 1e-3),
    ("nmol", "mmol", 1e-6),
    ("pmol", "mmol", 1e-9),
    (f"{TABLET}s?", "tablet", 1),
    ("drops?", "drop", 1),
    (_AREA, "m²", 1),
    ("puffs?|actuations?", "puff", 1),
    ("teaspoons?|teaspoonfuls?|tsp", "mL", 5),
    ("tablespoons?|tablespoonfuls?|tbsp", "mL", 15),
    *_VOLUME_ROWS,
    *_WEIGHT_ROWS,
)
_TIME_ROWS = (
    (r"seconds?|secs?|(?<![0-9'.q])s(?![./][a-z])", "h", 1 / 3600),
    ("minutes?|mins?", "h", 1 / 60),
    ("hours?|hrs?|h", "h", 1.0),
    ("days?|d", "h", 24.0),
    ("weeks?|wks?|w", "h", 168.0),
    ("fortnights?", "h", 336.0),
    ("months?|mos?", "h", 720.0),
    ("years?|yrs?", "h", 8640.0),
)
TIMES = _Units(*_TIME_ROWS)
DIVISORS = _Units(
    *_WEIGHT_ROWS,
    (rf"{_AREA}|m(?=\^?-2)", "m²", 1),
    ("doses?|administration|injection|treatment", "dose", 1),
    (
        "animal|patient|head|cat|dog|horse|cow|calf|rabbit|bird|ferret|pig|piglet|sheep|goat|foal|puppy|kitten|rat|mare|ewe|lamb"
        "|eye|ear|quarter|joint|site|nostril",
        "animal",
        1,
    ),
    (TABLET, "tablet", 1),
    (f"{_GRAM}|g", "g", 1),
    *_TIME_ROWS,
    *_VOLUME_ROWS,
)
ROUTES = _Units(
    (r"(?:oral )?transmucosal(?:ly)?|buccal(?:ly)?|sublingual(?:ly)?|otm|oromucosal(?:ly)?"
     r"|(?:under|beneath) (?:\S+ ){1,2}tongue|in(?:to)? (?:\S+ ){1,2}cheek(?: pouch)?"
     r"|on(?:to)? the gums",
     "transmucosal", 0),
    (r"oral(?:ly)?|by mouth|per os|p\.o\.?|p/o|po|peroral(?:ly)?|drench(?:ed)?"
     r"|(?<!has )(?<!have )(?<!had )swallow(?:ed)?",
     "oral", 0),
    (r"intravenous(?:ly)?|i\.v\.?|(?<!grade )(?<!stage )(?<!type )(?<!class )iv"
     r"|(?:into|in|through|via) (?:a|the) (?:\w+ )?vein", "intravenous", 0),
    (r"intramuscular(?:ly)?|i\.m\.?|(?-i:IM|im)|in(?:to)? (?:a |the )?(?:\w+ )?muscles?",
     "intramuscular", 0),
    (r"subcutaneous(?:ly)?|s\.[cq]\.?|s/c|sc|sq|sub-?q|subcut|(?:under|beneath) the skin",
     "subcutaneous", 0),
    (r"topical(?:ly)?|on(?:to)? the skin|to the skin|spot-on|pour-on", "topical", 0),
    (r"transdermal(?:ly)?", "transdermal", 0),
    (r"intranasal(?:ly)?|nasally|(?:into|in|up) the nos(?:e|trils?)", "intranasal", 0),
    (r"(?:intra)?rectally|(?:per|into the|via the|by) rectum|(?-i:PR)"
     r"|rectal(?= (?:route|admin|dos))",
     "rectal", 0),
    (r"intraperitoneal(?:ly)?|into the (?:abdomen|peritoneal cavity)|i\.p\.|(?-i:IP)",
     "intraperitoneal", 0),
    (r"intrathecal(?:ly)?", "intrathecal", 0),
    (r"epidural(?:ly)?", "epidural", 0),
    (r"intra-?articular(?:ly)?|into the joint", "intra-articular", 0),
    (r"intraosseous(?:ly)?|(?-i:IO)|into (?:a |the )?bone", "intraosseous", 0),
    (r"(?:intra|endo)tracheal(?:ly)?", "intratracheal", 0),
    (r"intrauterine|into the uterus", "intrauterine", 0),
    (r"subconjunctival(?:ly)?", "subconjunctival", 0),
    (r"intracoelomic(?:ally)?|(?-i:ICe)", "intracoelomic", 0),
    (r"intracardiac", "intracardiac", 0),
    (r"intradermal(?:ly)?", "intradermal", 0),
    (r"intralesional(?:ly)?", "intralesional", 0),
    (r"intramammary|into the (?:teat|udder)", "intramammary", 0),
    (r"inhaled|by inhal(?:ation|er)|nebuli[sz]ed", "inhaled", 0),
)  # fmt: skip
NAMED_INTERVALS = _Units(
    (r"every (?:other|second) day|on alternate days|alternate[ -]day|e\.?o\.?d|qod", "h", 48),
    (r"every third day", "h", 72),
    (r"yearly|annually", "h", 8640),
    (r"every (?:other|second) week|fortnightly", "h", 336),
    (r"(?:each |every |in the )?morning and (?:(?:the same )?again )?"
     r"(?:at |in the )?(?:evening|night)",
     "h", 12),
    (r"b\.?i\.?d|(?-i:BD)", "h", 12),
    (r"t\.?i\.?d|tds", "h", 8),
    (r"q\.?i\.?d|qds", "h", 6),
    (r"s\.?i\.?d|q\.?d|daily|nightly|(?:every|each) (?:morning|evening|night)", "h", 24),
    (r"hourly", "h", 1),
    (r"weekly", "h", 168),
    (r"monthly", "h", 720),
    (r"(?:single|one-off|one-time)(?= (?:\S+ ){0,4}?"
     r"(?:dose|injection|bolus|administration|application|treatment))"
     r"|(?<!any )one(?= (?:[a-z]+ ){0,3}(?:dose|injection|bolus|application)\b"
     r"(?! (?:a|per|each|every) (?:day|week|month|[0-9])))|just once|on one occasion"
     r"|once only|only once|one time only|once(?= ?[.,;)]|$| (?:on|at|by|as|and|then|before|in"
     r"|for|followed|prior|with|under|into|to|iv|im|sc|sq|po|[a-z]+ly)\b)", "h", ONCE),
)  # fmt: skip
