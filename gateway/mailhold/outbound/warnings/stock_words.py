"""Words that tell nothing of a mail's matter, as the search index spells them."""

_GRAMMAR = """
a about above after again all also am an and any anything are as at back be because been before
being below both but by can cannot could d did do does don done each either else for from further
get go going got had has have having he her here him his how i if in into is it its just let like
ll m make may me might more most much must my need needs no nor not now of off on once one only or
other others our out over re s same shall she should so some something soon still such t than that
the their them then there these they this those through to too under until up us ve very was we
well were what when where whether which while who whom why will with within without would yet you
your yours
"""
_COURTESY = """
able additional advance answer apologies apologise apologize appreciate ask assist assistance
attached attention best bringing business caused check concerns contact contacting convenience day
days dear delay details email fast feel find follow forward free getting glad good great happy hear
hearing hello help helps hesitate hi hope inconvenience information issue kind know look looking
mail many matter meantime message note patience please possible question questions quick reach
reaching received regarding regards reply request response see send sent sincerely sorry sure take
taking team thank thanks time today touch understand understanding update week welcome wishes
working writing
"""
_DISCLAIMERS = """
addressed addressee attachments confidential contain contains copies copy copying delete destroy
disclose disclosure dissemination distribute distribution e entity error files hereby immediately
including individual intended legally named notified notify privileged prohibited recipient
recipients sender solely strictly system transmitted unauthorised unauthorized use
"""
_OTHER_LANGUAGES = """
aber an auf bei bitte dank danke das dass dem den der die ein eine es freundlichen fragen fur gerne
grussen haben ich ihnen ihre ist mit nachricht nicht sich sie sind stehen und uns verfugung vielen
von weitere weiteren wenn wir zu zur
a avec bonjour ce cordialement dans de des du en est et hesitez je l la le les merci n ne nous pas
pour que qui si sur toute un une votre vous
con cualquier del dude el gracias hola las lo los mensaje nos para por pregunta saludos se su una y
"""

STOCK_WORDS = frozenset(f"{_GRAMMAR}{_COURTESY}{_DISCLAIMERS}{_OTHER_LANGUAGES}".split())
