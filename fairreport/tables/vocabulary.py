"""What column names and values usually mean, in English, German, French and Spanish."""

import re

from fairreport.text import any_of, plain

_TELL = any_of(
    r"say answer respond disclose state specify share report provide identify self_?identify"
)
_TOLD = any_of(
    "known provided specified disclosed reported stated given recorded collected answered",
    "available indicated declared identified self_?identified captured entered asked obtained",
)
_SUBJECT = any_of("sex gender race ethnicity age information info data value answer response")
_NOT_KNOWN = any_of(
    rf"unknown unk unkn missing blank no_(?:data|information|info) (?:not_|un|non_?){_TOLD}",
    r"(?:i_)?(?:do_not|dont)_know undetermined cannot_be_determined unable_to_(?:determine|obtain)",
    rf"{_SUBJECT}_(?:unknown|missing|not_{_TOLD})(?:_by_.+)? unknown_{_SUBJECT}",
    r"unbekannt nicht_(?:bekannt|angegeben|erfasst|erhoben|verfugbar) (?:keine|ohne)_angaben?",
    r"k_a o_a fehlend fehlt leer (?:ich_)?weiss_(?:es_)?nicht",
    r"inconnue?s? non_(?:connu|renseigne|precise|declare|communique|specifie|indique)e?s?",
    r"non_disponible (?:je_)?ne_sai[st]_pas nsp manquante?s? vide",
    r"desconocid[oa]s? se_desconoce no_(?:consta|sabe|se|disponible) en_blanco",
    r"no_(?:especificad|declarad|informad|indicad|proporcionad)[oa]s?",
    r"sin_(?:especificar|datos?|informacion|informar)",
)
_DECLINED = any_of(
    r"(?:(?:patient|applicant|candidate|client)_)?(?:declined?|declines|refused?|refusal) withheld",
    rf"(?:i_)?(?:declined?|declines|refused?|refuses)_to_{_TELL}(?:_.+)?",
    rf"(?:i_)?(?:would_|id_)?(?:prefer\w*|choo?se|rather)_not_(?:to_)?{_TELL}(?:_.+)?",
    rf"(?:i_)?(?:do_not|dont|did_not|does_not)_(?:(?:wish|want)_to_)?{_TELL}(?:_.+)?",
    r"no_(?:answer|response|reply) non_?response opt(?:ed)?_out",
    r"(?:antwort_|angabe_)?verweigert keine_antwort",
    r"(?:ich_)?(?:mochte|will)_(?:.+_)?(?:nicht|keine)_.+",
    r"(?:je_)?(?:prefere_ne_pas|ne_(?:souhaite|veux|veut|se_prononce)_pas)(?:_.+)?",
    r"refus(?:e|e?_de_repondre)? (?:sans|pas_de|non)_reponse",
    r"prefier[oe]_no_.+ no_(?:contesta|responde) sin_respuesta no_(?:deseo|desea|quiero)_.+ ns_nc",
)
_ANSWER = f"(?:{_NOT_KNOWN}|{_DECLINED})"
NOT_KNOWN = re.compile(_NOT_KNOWN)
"""For outcomes and scores, where "Declined" is a result."""
# One answer or several. Written with the answers twice, it would take twice as long to compile.
NO_ANSWER = re.compile(rf"(?:(?:^|(?!^) (?:or |oder |ou |o )?){_ANSWER})+")
MAYBE_NO_ANSWER = re.compile(
    any_of(
        "n_?a n_?d n_?r n_?c null nil none nan undefined not_applicable inapplicable",
        r"entfallt nicht_zutreffend sans_objet no_aplica (?:.+_)?unknown(?:_.+)?",
        r"(?:.+_)?(?:unbekannt|inconnue?|desconocid[oa])(?:_.+)?",
    )
)

_GOOD = any_of(
    r"approv(?:ed?|als?) accept(?:ed|ance)? hire[ds]? selected admit(?:ted)? admissions? passed",
    r"promoted granted repaid repay(?:ment)? eligible successful qualified offer(?:ed|s)? funded",
    r"selection good favou?rable invited shortlisted interviewed callback awarded graduated",
    r"credit_score fico",
    r"genehmigt bewilligt eingestellt angenommen bestanden zugelassen zusagen? eingeladen",
    r"approuvee?s? accordee?s? accepte+s? admise?s? embauchee?s? recrutee?s? rembourse+s?",
    r"(?:aprob|acept|contrat|seleccion|otorg)ad[oa]s? (?:conced|admit)id[oa]s?",
    r"passed_(?:\w+_)*(?:check|test|exam|screen)",
)
_FILLER = any_of(
    "is was got has been flag status n num number count total final auto p prob probability of",
    "rate pct percent score pred predicted loan credit claim job application applicant candidate",
)
GOOD_OUTCOME = re.compile(f"{_GOOD}|yes|true|ja|oui|si")

_ID = any_of("id ids uuid guid key no nr num number nummer numero ref code identifiant identifier")
_WEIGHT = any_of(
    r"\w*weights?\w* \w*wgt\w* \w*wts? wt[a-z]+ \w*gewicht\w* hochrechnung\w* hrf poids pond\w*",
    r"pesos? factor(?:_.+)? faktor fexp fex expansion",
)
_EXPOSURE = any_of(r"expos(?:ure|ition|icion)s? expo (?:policy|car|person)_years jahreseinheiten")
_COUNT = any_of(
    r"n counts? cnt freq\w* people persons? headcount total applicants rows len",
    r"anzahl haufigkeit effectifs? nombre nb cantidad frecuencia personas",
)
_KIND = any_of(
    r"\w*code codigo id key nr no job occupation position requisition req branch store site plant",
    r"office department dept unit team zip postal plz county tract msa state region district area",
    r"territory product type class category segment industry naics sic soc isco school dealer",
    r"filiale abteilung beruf stelle agence departement poste sucursal puesto",
)
_AMOUNT = any_of(
    r"age alter edad income salary wage pay earnings score fico ltv cltv dti amount balance debt",
    r"years? months? days? hours? tenure experience term value price mileage einkommen revenu",
    r"ingresos?",
)


def is_plainly_good(name: str) -> bool:
    """Tell whether a yes or a high value under this name can only be good for the person.

    Any other word may turn the sense, as in offer_declined or selected_for_audit.
    """
    return bool(re.fullmatch(rf"(?:{_FILLER} )*{_GOOD}(?: {_FILLER})*", plain(name)))


def names_an_id(name: str) -> bool:
    return bool(re.search(rf"^{_ID}\b|{_ID}$", plain(name)))


def names_an_exposure(name: str) -> bool:
    return bool(re.search(rf"\b{_EXPOSURE}\b", plain(name)))


def names_an_amount(name: str) -> bool:
    return bool(re.search(rf"\b{_AMOUNT}\b", plain(name)))


def names_a_code(name: str) -> bool:
    """Tell whether a name is that of a code: job_code and branch are, and years_in_job is not."""
    words = plain(name)
    if re.search(r"^(?:code|codigo|id)\b|(?:code|\bid)$", words):
        return True
    return bool(re.fullmatch(rf"{_KIND}(?: {_KIND})*(?: ?{_ID})?", words))


def names_a_weight(name: str) -> bool:
    return bool(re.search(rf"\b{_WEIGHT}\b", plain(name))) and "unweighted" not in plain(name)


def names_a_count(name: str) -> bool:
    return bool(
        re.fullmatch(rf"(?:(?:unweighted|row|num|number|{_COUNT}) (?:of )?)?{_COUNT}", plain(name))
    )
