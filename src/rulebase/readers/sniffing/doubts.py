"""The scale on which readings are judged. Each sign against a reading adds to its doubt, and the least doubt wins."""

# A sign that right readings often show too. Alone, it just decides between two that are otherwise equal.
SLIGHT = 1.0
# A sign that only puts one offer after another.
FAINT = SLIGHT / 2
# A sign that right readings seldom show.
REAL = 2 * SLIGHT
# A sign that outweighs a real and a slight one against another reading.
GRAVE = 2 * REAL
# A sign that only the user's own word outweighs.
RULED_OUT = 2 * GRAVE
# The winner must lead by one whole sign. Otherwise the user is asked.
CLEAR_LEAD = SLIGHT

# "Nearly all" leaves room for a stray line in ten, and "many" is more than accidents make.
NEARLY_ALL = 0.9
MANY = 0.3
# Where most baskets have one item, only some cells hold a separator. In a column meant for baskets, hardly any need.
SOME, HARDLY_ANY = 0.15, 0.01
# Two rows show no pattern.
FEWEST_ROWS = 3
# A first row is taken for a header if a row of data would look so new only this seldom.
SURPRISE = 0.02
# A column with more different numbers than this measures something, and so does one with a few different fractions.
MOST_LEVELS = 20
MOST_FRACTIONS = 5
# Ten equally likely values fill this many rows without a repeat only once in fifty tables.
ENOUGH_ROWS = 8
# Fewer blocks of equal values than this arise in any small sorted file.
ENOUGH_BLOCKS = 5
# Longer blocks, on average, are the classes of a sorted table, unless their heading says otherwise.
LONGEST_BLOCKS = 50
# Titles and notes above a table, and labels before a basket, are few.
MOST_TITLE_ROWS = 30
MOST_LABELS = 3
# What a reading yields is looked at in so many transactions.
JUDGED = 100
