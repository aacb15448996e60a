"""The package's only word lists for clinical tables. A word is a hint: the other modules judge by the values.

Patterns are for text in lower case, with spaces between its words (``columns.words``).
"""

import re

from .._core import text


def _any(phrases: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{phrases})\b")


# Cells
MISSING = text.MISSING | {"n.a", "k.a", "k. a", "unk", "not tested", "not known", "unbekannt", "inconnu", "desconocido"}
MAY_BE_LEVELS = ("-", "–", "nd", "null")  # also: negative, newly diagnosed, a deleted gene
YES = {"1", "true", "yes", "y", "ja", "j", "oui", "si", "sí", "+", "present", "positive", "pos", "mut", "mutant",
       "mutated"}  # fmt: skip
NO = {"0", "false", "no", "n", "nein", "non", "-", "–", "none", "absent", "negative", "neg", "wt", "wildtype",
      "wild type", "unmutated"}  # fmt: skip
NEVER = _any("no|not|non|none|never|without")
RISK = {
    **dict.fromkeys(("favorable", "favourable", "fav", "good", "low", "lower", "lr"), 0),
    **dict.fromkeys(("intermediate", "int", "standard", "medium", "sr", "ir"), 2),
    **dict.fromkeys(("adverse", "adv", "poor", "high", "higher", "unfavorable", "unfavourable", "hr"), 4),
}
MONTHS = {
    "ene": "jan", "gen": "jan", "fév": "feb", "fev": "feb", "mär": "mar", "mrz": "mar", "avr": "apr", "abr": "apr",
    "mai": "may", "mag": "may", "mei": "may", "aoû": "aug", "ago": "aug", "set": "sep", "okt": "oct", "ott": "oct",
    "dez": "dec", "déc": "dec", "dic": "dec", "juin": "jun", "juil": "jul", "giu": "jun", "lug": "jul",
}  # fmt: skip

# Outcomes, in a status column's cells or its name
_DEATH = "dead|deaths?|died|deceased|nrm|trm|mortality|tod|tot|verstorben|d[eé]c[eè]s|d[eé]c[eé]d[eé]|muerte|exitus"
DEATH = _any(_DEATH)
EVENT = _any(f"{_DEATH}|events?|evento|ereignis|relapsed?|recurred|recurrence|progressed|progression")
NO_EVENT = _any(
    r"alive|living|surviv(ed|or|ing)|cens|censor\w*|cnsr|\w*free|lost|ltfu|remission|c?cr|no|not|non|without"
)
STATUS = _any("status|statut|os|efs|dfs|rfs|lfs|pfs|dss|pfi|dfi")  # here 1 is the event, by the field's convention
NEUTRAL = _any(  # words that leave such a name's meaning as it is
    r"overall|survival|vital|life|patient|is|has|had|any|first|all cause|disease|aml|leuka?emia|of|from|at|last"
    r"|follow ?up|observed|occurred|indicator|ind|flag|binary|coded?|[1-9]\d*"
)
OUTCOME = _any(r"surviv\w*|vital|follow\w*|remission|respon\w*|refractory|censor\w*|os|cr")
ENDPOINTS = (  # only to notice that two cohorts' outcomes differ; no page takes a name from these
    _any("efs|event free"),
    _any("rfs|dfs|lfs|(relapse|disease|leuka?emia) free"),
    _any("pfs|progression free"),
    _any("relapsed?|recurrence"),
    _any("os|overall|vital|death"),
)
UNITS = {
    "days": _any("days?"), "weeks": _any("weeks?|wks?"), "months": _any("months?|mos?"), "years": _any("years?|yrs?"),
}  # fmt: skip

# Names that can only mean something during follow-up, unless they also say that it came before.
LATER = _any(
    r"\w*transplant\w*|allograft|allo|\w*hsct\w*|allo[sh]ct|a?sct|bmt|gvhd|mrd\w*|residual disease|efs|dfs|rfs|pfs"
    r"|(end of|post|after|response to) (induction|course)|induction (failure|response)|complete remission"
)
EARLIER = _any(r"prior(?! to)|previous|history|baseline|eligib\w+|planned|predicted|score|(at|before) diagnosis")

# Roles
ID = re.compile(
    r"(.* )?(ids?|identifier|barcode|mrn|usi|upn|pid|u?subjid|uuid)"
    r"|(.* )?(sample|patient|subject|lab|case|donor|participant) ?(id|code|name|no|nr|number)"
    r"|(?!(.* )?(age|at|in|to|of|per|from|since) )(.* )?(sample|patient|subject|specimen)"  # not "age at sample"
)
_ID = "(id|identifier|barcode|submitter id|code|no|nr|number)"
PATIENT = re.compile(
    rf"(bcr )?(patient|subject|participant|mouse|animal|individual|pt) ?{_ID}?|(.* )?(mrn|usi|upn|pid|u?subjid)"
    rf"|(.* )?(patient|subject|participant|donor|case)s? ?{_ID}"
)
MAYBE_PATIENT = re.compile("donor|case")  # also: the kind of a transplant's donor, or the disease
BARCODE = re.compile(r"TCGA[-._]\w\w[-._]\w{4}|TARGET[-._]\d\d[-._][A-Z0-9]{6}", re.I)
PRIMARY_TUMOUR = ("01", "03", "09")  # the sample types that follow such a barcode
VISIT = re.compile("(.* )?(visit|time ?point)( (no|nr|number))?")
BASELINE = _any(  # "primary disease" is a cause of death
    r"\w*diagn\w*|dx|diag|baseline|presentation|pre ?treatment|^primary($| (tumou?r|solid|blood|aml|sample))"
)
RELAPSE = _any(r"rel|relap\w*|recurren\w*|r[eé][cz]idiv\w*|rechute")
AFTER_BASELINE = _any(rf"{RELAPSE.pattern}|post\w*|after|refractory|remission|residual")
BATCH = _any(r"\w*batch\w*|study|plate|lane|flow ?cell|platform|instrument|sequencer|chip|operator|rin")
MAYBE_BATCH = _any("run|site|cent(re|er)|lab|hospital|cohort|data ?set|series|protocol|prep|library|date")
ON_CARD = _any(r"tissue|material|(specimen|sample) (type|source)|risk|eln\d*")  # columns that a card's reader looks for
ABBREVIATIONS = {"os", "efs", "dfs", "rfs", "pfs", "wbc", "fab", "eln", "mrd", "id", "itd", "flt3", "npm1", "bm", "pb"}

# Sex and genetics, which are compared with the expression
SEX = _any("sexe?|sexo|sesso|gender|geschlecht")
NOT_THE_PATIENTS = _any("donor|inferred sex|predicted")
SEXES = {
    **dict.fromkeys(("f", "female", "w", "woman", "girl", "weiblich", "femme", "femenino", "xx"), "female"),
    **dict.fromkeys(("m", "male", "man", "boy", "männlich", "homme", "masculino", "xy"), "male"),
}
GENETICS = _any(r"fusions?|karyotype|iscn|\w*genetics?|molecular|subtype|mutations|translocations?|rearrangements?")
LESIONS = {
    "PML::RARA": _any("pml rara|t 15 17|apl"),
    "RUNX1::RUNX1T1": _any("runx 1 runx 1 t 1|aml 1 eto|t 8 21|t 21 8"),
    "CBFB::MYH11": _any(r"cbfb myh 11|(inv 16|t 16 16)(?! q 2\d [q1])"),
    "KMT2A-r": _any(r"(kmt 2 ar?|mllr?)(?! ptd| \d)|t (\d+ 11 [pq]( \d+)+|11 \d+|11) q 23|t 9 11(?! [pq])"),
    "NPM1": _any("npm(?! 1 (mlf|alk))"),
    "CEBPA": _any("(bi|dm)?cebpa(?! (mono|single))"),
    "NUP98::NSD1": _any("nup 98 nsd 1|t 5 11 q 35|t 11 5 p 15"),
}
MUTATION = re.compile(r"(bi|biallelic|double|bzip|b zip|rearranged|[pc] \w+ .*)$")  # or one in HGVS notation
DENIED = _any("no|not|non|without|neg|negative|wt|wildtype|wild type|unmutated")
