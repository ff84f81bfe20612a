"""Words that say nothing of a text's subject. Only summaries and the classic preset drop them."""

_WORDS = """
a about above after again against all also am an and any are as at be because been before being
below between both but by can could did do does doing down during each few for from further had has
have having he her here him his how i if in into is it its just may me might more most my no nor not
now of off on once only or other our out over own same she should so some such than that the their
them then there these they this those through to too under until up us very was we well were what
when where which while who whom why will with would you your
"""
STOP_WORDS = frozenset(_WORDS.split())
