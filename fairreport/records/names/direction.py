"""The words for good and bad outcomes, in English, German, French and Spanish."""

import re

from fairreport.records.names.matching import any_of, plain

_UNDONE = r"\b(?:(?:not|didnt|nicht) \w|non \w+(?:ee?|[iu]e?)s?$|no \w+[ai]d[oa]s?$)"
_ALTERNATIVES = any_of(r"or vs versus oder ou o pass_fail good_bad accept_reject approve_deny")
_BAD = any_of(
    # Any field
    r"reject\w* rej den(?:y|ied|ials?) declin\w* refus\w* disapprov\w* disallow\w*",
    r"turn(?:ed)?_?down fail(?:s|ed|ing|ures?)? bad poor worst adverse negative unfavou?rable",
    r"unsuccessful",
    r"(?:in|un|non)(?:eligib|admissib|approv|qualif|suit|satisf|accept|insur|employ|select)\w*",
    r"unfit unpaid unfunded exclu(?:ded?|sion) eliminat\w* discard\w* dropped removed withheld",
    r"cancel+(?:ed|ation)? revo[ck]\w* rescind\w* blocked banned barred debarred",
    r"(?:black|block)_?list\w* flagged red_?flag\w* watch_?list\w* suspicious suspect\w*",
    r"(?:high|at)_?risk risky penali[sz]ed",
    r"(?:screen|knock|filter|weed|sift|rul|kick|thrown?|struck|wash|lock|shut)(?:e?d)?_?out",
    r"(?:turned|sent)_away passed_over struck_off cut_off_from wait_?listed no_?go",
    r"ko withdrawn refuted stopped discontinued voided forfeit\w* ticketed de_?(?:select|list)ed",
    r"un(?:hired|selected|paid) non_?(?:payment|payer|complian\w+|complet\w+)",
    # Work
    r"fired sacked terminat\w* dismiss(?:ed|al) laid_?off lay_?offs? let_go redundan\w*",
    r"furlough\w* demot\w* disciplin(?:ed|ary) reprimand\w* misconduct attrit\w* churn\w*",
    r"regret(?:ted)? disqualif\w*",
    # Lending and insurance
    r"default\w* dpd delinq\w* (?:charged?|write|written)_?off overdue past_?due arrears late npl",
    r"missed_payments? non_?perform\w* bankrupt\w* insolven\w* foreclos\w* repossess\w* evict\w*",
    r"(?:in|to)_collections? garnish\w* fraud\w* laundering lapsed? surcharged? non_?renew\w*",
    r"repudiat\w*",
    # Benefits and justice
    r"sanction\w* suspen(?:d\w*|sions?) overpa\w+ claw(?:ed)?_?back investigated \w*recid\w*",
    r"re_?offen\w* (?:re)?arrest\w* detain\w* detention (?:re)?convict\w* guilty",
    r"(?:re)?incarcerat\w* (?:im)?prison(?:ed|ment)? jail(?:ed)? remand\w* custody sentenced",
    r"indicted prosecuted deport\w* frisked searched violat\w* abscond\w* fta fined",
    # Health and education
    r"died death dead deceased mortality fatal\w* readmit\w* readmission relaps\w* complications?",
    r"untreated no_?show drop_?out expel\w* expulsion flunk\w* held_back truan\w* plagiari\w*",
    r"cheat\w*",
    # German
    r"abgelehnt\w* \w*ablehn\w* \w*absagen? abgesagt\w* (?:ab|zuruck|aus)gewiesen\w*",
    r"\w*(?:ab|zuruck)weisung\w* \w*verweiger\w* versag(?:t|ung)",
    r"aus(?:sortiert|geschieden|geschlossen|gesiebt|gefiltert|gemustert)\w* \w*ausschluss\w*",
    r"verworfen ungeeignet unzulassig erfolglos negativ\w* schlecht\w* gescheitert gekundigt\w*",
    r"(?!an)\w*kundigung\w* entlass(?:en|ung\w*) abgemahnt \w*abmahnung\w* arbeitslos\w*",
    r"\w*ausfall\w* ausgefallen \w*verzug\w* \w*ruckstand\w* saumig\w* uberfallig gemahnt",
    r"mahnung\w* \w*insolvenz\w* zahlungs(?:unfahig|storung)\w* \w*pfandung\w* gepfandet",
    r"inkasso\w* uberschuld\w* \w*betrug\w* \w*verdacht\w* auffallig\w* gesperrt",
    r"\w*sperr(?:e|ung|zeit) storn\w+ widerruf\w* entzogen \w*entzug gekurzt \w*kurzung\w*",
    r"gestrichen \w*sanktion\w* \w*ruckforderung\w* \w*ruckfall\w* verurteil\w* verhaft\w*",
    r"festgenommen festnahme\w* inhaftier\w* (?:untersuchungs)?haft vorbestraft straffallig",
    r"schuldig abgeschoben abschiebung\w* (?:ver|ge)storben tod(?:es\w+)? sterb\w+ durchgefallen",
    r"sitzen_?geblieben \w*abbruch\w* \w*abbrecher\w* abgebrochen exmatrikul\w* nichtbestanden",
    r"mahnverfahren aufgelost ausgesondert aberkannt untauglich unzureichend mangelhaft",
    # French
    r"rejet\w* ecartee?s? elimin\w* exclue?s? recalee?s? ajourn\w* deboutee?s? irrecevab\w*",
    r"inapte?s? defavorables? negati[fv]\w* mauvais\w* echec\w* echou\w* licenciee?s?",
    r"licenciements? congedi\w* renvo[iy]\w* defauts? defaill\w* impaye\w* retards? contentieux",
    r"surendett\w* faillites? insolva\w* decheance resili(?:ee?s?|ations?) radi(?:ee?s?|ations?)",
    r"annul\w* suspendue?s? bloquee?s? interdite?s? expuls\w* condamn\w* incarcer\w* emprisonn\w*",
    r"detenue?s? ecrouee?s? interpell\w* coupables? deces decedee?s? mortalite rechutes?",
    r"rehospitalis\w* decroch\w* redoubl\w* abandon\w*",
    r"evincee?s? sans_suite incidents? supprimee?s? sanctionnee?s? insuffisante?s?",
    # Spanish
    r"rechaz\w* den[ei]+ga\w* negad[oa]s? descart\w* desestim\w* exclui\w* descalific\w* inadmi\w*",
    r"desaprob\w* reprob\w* suspens[oa]s? desfavorables? mal[oa]s? fracas\w* fallid[oa]s?",
    r"inelegibles? despedid\w* despidos? cesad[oa]s? cancelad\w* anulad\w* bloquead\w* vetad[oa]s?",
    r"sancion\w* sospech\w* impag\w* moros\w* mora incumpl\w* atras\w* vencid[oa]s? quiebra",
    r"embarg\w* desahuci\w* castigad\w* reincid\w* conden(?:a|ad[oa])s? detenid[oa]s? detencion",
    r"encarcel\w* prision culpables? fallec\w* muert[eoa]s? defuncion mortalidad reingres\w*",
    r"recaidas? desercion deserto\w* repitente",
    r"(?:dad[oa]s?_)?de_baja desechad\w* improcedente no_procede insuficiente extinguid\w*",
)
GOOD = any_of(
    r"approved? accept(?:ed)? hired selected admit(?:ted)? pass(?:ed)? promoted granted repaid",
    r"paid eligible successful qualif(?:ied|y) offered funded good favou?rable cleared invited",
    r"shortlisted interviewed retained renewed awarded released acquitted paroled graduated",
    r"survived recovered cured suitable recommended advanced genehmigt bewilligt eingestellt",
    r"angenommen bestanden zugelassen zugesagt gewahrt geeignet eingeladen ausgewahlt befordert",
    r"berucksichtigt (?:zuruck|be)ge?zahlt getilgt erfolgreich approuvee?s? accordee?s? accepte+s?",
    r"admise?s? embauchee?s? retenue?s? recrutee?s? octroyee?s? selectionnee?s? recue?s? promue?s?",
    r"rembourse+s? reussie?s? admissibles? recevables? aptes?",
    r"(?:aprob|acept|contrat|seleccion|otorg|pag|renov|autoriz)ad[oa]s?",
    r"(?:conced|admit|ascend)id[oa]s? apt[oa]s? elegibles?",
)
# Good unless a bad word is beside them, as in offer_declined.
WANTED = any_of(
    r"approvals? acceptance hires? offers? admissions? promotions? success callback interview",
    r"repay\w* bail zusagen? zulassung einladung bewilligung genehmigung embauche accord offre",
    r"aprobacion oferta admision",
)
# Amounts of which less is better.
_COSTLY = any_of(
    r"risks? riskiness pd lgd hazard danger\w* threat violen\w* severity loss(?:es)? anomaly",
    r"premiums? (?<!score_)apr interest_rate penalty debt dti toxicity suspicion \w*risiko\w*",
    r"\w*risiken \w*gefahr(?:dung)?\w* (?:versicherungs|jahres|monats)?pramie zins(?:satz)?",
    r"\w*schadens?(?:hohe|quote|wahrscheinlichkeit)? verlust\w* risques? dangerosite",
    r"sinistr\w* (?:sur)?primes?_(?:assurance|annuelle|pure) surprime malus taux_interet",
    r"pertes? endettement riesgos? peligr\w* siniestr\w* primas? (?:tasa|tipo)_de_interes",
    r"perdidas? endeudamiento",
    r"claims?_(?:cost|frequency|probability|prob)",
)
# Phrases that only look like one of the others.
_NEUTRAL = any_of(
    r"(?:by|per)_default default_(?:model|settings?|policy|threshold|rule) par_defaut",
    r"risk_adjusted risk_(?:appetite|tolerance) (?:case|charges?)_(?:dismissed|dropped)",
    r"(?:false|true)_negative (?:test(?:ed)?)_negative late_(?:stage|round|fusion)",
)
_NEGATION = any_of(
    r"not no non never without fail(?:ed|ure)?_to unable_to didnt wasnt low nicht kein keine",
    r"ohne nie geringe?s? niedrige?s? pas sans aucune? jamais faible sin nunca bajo",
    r"refus rejet denial_of refusal_of rechazo denegacion",
)


def sense(name: str) -> int:
    """1 if a yes under this name is good for the person, -1 if it is bad, and else 0."""
    # A label may spell its coding out: "Outcome (0 = hired, 1 = rejected)".
    coded = re.search(r"(?<![\d.])1 ?[=:] ?([^\d,;)]+)", name)
    return (coded and _sense(coded[1], _BAD)) or _sense(name, _BAD)


def high_is_bad(name: str) -> bool:
    return _sense(name, f"{_BAD}|{_COSTLY}") < 0


def _sense(name: str, bad: str) -> int:
    words = re.sub(rf"\b{_NEUTRAL}\b", "-", plain(re.sub(r"(?<![^\W_])[dDlL]['’]", "", name)))
    # German may be typed without its umlauts.
    for text in dict.fromkeys((words, re.sub("(?<=[aou])(?<!qu)e(?=[a-z]{2})", "", words))):
        found = list(re.finditer(rf"\b(?:({GOOD})|{bad})\b", text))
        found = found or list(re.finditer(rf"\b({WANTED})\b", text))
        if found:
            # Of two alternatives the first is the yes. Otherwise the last word has the result.
            last = found[0 if re.search(rf"\b{_ALTERNATIVES}\b", text) else -1]
            before, after = text[: last.start()], text[last.end() :]
            negated = re.search(rf"\b{_NEGATION} (?:\w+ )?$", before) or re.match(
                r" (?:free|frei|waived|avoided|lifted|overturned|reversed)\b", after
            )
            return 1 if bool(last[1]) != bool(negated) else -1
    # What a column says was not done is mostly something that the person asked for.
    return -1 if re.search(_UNDONE, words) else 0
