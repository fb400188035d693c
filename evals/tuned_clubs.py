"""Requests in the programs of clubs and workshops. Part of tuned-hard."""

from evals.job import Edit, Job

APIARY = {
    "hives.py": """\
INSPECT_EVERY_DAYS = 9


def due_for_inspection(hives):
    return [hive["name"] for hive in hives if hive["days_since"] >= INSPECT_EVERY_DAYS]


def honey_total(hives):
    total = 0
    for hive in hives:
        total = hive["honey_kg"]
    return total
""",
    "jars.py": "JAR_GRAMS = 340\n\n\ndef jars_from(kg):\n    return kg * 1000 // JAR_GRAMS\n",
}
CHOIR = {
    "choir/members.py": """\
def section(members, voice):
    return [member["name"] for member in members if member["voice"] == voice]


def to_remind(members):
    return [member["email"] for member in members if member["paid"]]
""",
    "choir/dates.py": 'REHEARSAL_DAY = "Tuesday"\n',
    "README.md": "# Choir\n\nKeeps the list of members and their subscriptions.\n",
}
KILN = {
    "firing.py": """\
def bisque_programme():
    return {"peak": 1000, "hold_minutes": 20}


def glaze_programme():
    return {"peak": 1240, "hold_minutes": 20}


def can_open(degrees):
    return degrees < 80
"""
}
ALLOTMENTS = {
    "plots.py": """\
def assign(plots, number, tenant):
    if number not in plots:
        raise LookupError("No such plot")
    if plots[number]:
        raise ValueError("Conflict")
    plots[number] = tenant


def free_plots(plots):
    return [number for number, tenant in plots.items() if not tenant]
""",
    "rent.py": "RENT_PER_ROD = 7\n\n\ndef yearly_rent(rods):\n    return rods * RENT_PER_ROD\n",
}
DARTS = {
    "scoring.py": "def rem(start, throws):\n    return start - sum(throws)\n\n\n"
    "def has_won(start, throws):\n    return rem(start, throws) == 0\n",
    "board.py": "from scoring import rem\n\n\ndef line(name, throws):\n"
    '    return f"{name} needs {rem(501, throws)}"\n',
}
ESCAPE_ROOM = {
    "game.py": """\
MINUTES = 60
HINTS = 3
MAX_PLAYERS = 6


def time_left(elapsed):
    return max(0, MINUTES - elapsed)
""",
    "screen.py": """\
def welcome(team):
    return f"Good luck, {team}"


def victory(team):
    return f"{team} escaped"
""",
}
DECORATOR = {
    "rooms.py": """\
def floor_area(length, width):
    return length * width


def perimeter(length, width):
    return 2 * length + width
""",
    "paint.py": "COVERAGE = 12\n\n\ndef litres(area, coats=1):\n"
    "    return area * coats / COVERAGE\n",
}
BIRDS = {
    "sightings.py": """\
def tally(birds):
    counts = {}
    for bird in birds:
        counts[bird] += 1
    return counts
""",
    "survey.py": 'from sightings import tally\n\nprint(tally(["wren", "robin", "wren"]))\n',
}
GYM = {
    "membership.py": """\
MONTHLY_FEE = 35
JOINING_FEE = 20
NOTICE_DAYS = 45


def first_payment():
    return MONTHLY_FEE + JOINING_FEE
""",
    "turnstile.py": """\
def let_in(member):
    print("checking", member)
    return member["active"]


def announce_closing():
    print("We close in ten minutes")
""",
}

JOBS = [
    Job(
        "apiary_symptom",
        "The honey total for the season is just whatever the last hive gave",
        "from hives import honey_total; only('hives.py', 'honey_total'); "
        "assert [honey_total([{'honey_kg': kg} for kg in kgs]) for kgs in ([], [4], [4, 9, 2])] "
        "== [0, 4, 15]",
        APIARY,
        [Edit("hives.py", "total = hive", "total += hive")],
    ),
    Job(
        "choir_symptom",
        "oops, we reminded everyone who has already paid and none of the ones who owe us",
        "from choir.members import to_remind; only('choir/members.py', 'to_remind'); "
        "assert to_remind([{'email': 'a', 'paid': True}, {'email': 'b', 'paid': False}]) == ['b']",
        CHOIR,
        [Edit("choir/members.py", 'if member["paid"]', 'if not member["paid"]')],
    ),
    Job(
        "kiln_comment",
        "Please note in a comment by can_open that pots crack if the door is opened any hotter",
        "commented('firing.py', 'crack')",
        KILN,
        [Edit("firing.py", "< 80", "< 80  # Pots crack if the door is opened any hotter.")],
    ),
    Job(
        "kiln_one_of_two_holds",
        "The glaze firing should hold for 35 minutes, it isn't melting evenly",
        "from firing import *; only('firing.py', 'glaze_programme'); "
        "assert glaze_programme() == {'peak': 1240, 'hold_minutes': 35}",
        KILN,
        [Edit("firing.py", '1240, "hold_minutes": 20', '1240, "hold_minutes": 35')],
    ),
    Job(
        "allotment_one_message",
        '"Conflict" sounds like a fight broke out. Make it "That plot is already let".',
        "from plots import assign; only('plots.py', 'assign'); plots = {1: None}; "
        "assign(plots, 1, 'Jo'); assert plots == {1: 'Jo'}; "
        "assert [repr(error_of(assign, plots, n, 'Al')) for n in (1, 2)] "
        "== [repr(ValueError('That plot is already let')), repr(LookupError('No such plot'))]",
        ALLOTMENTS,
        [Edit("plots.py", "Conflict", "That plot is already let")],
    ),
    Job(
        "darts_rename_with_callers",
        "rem reads like remove, so I'd like it to be points_left",
        "renamed('rem', 'points_left')",
        DARTS,
        [Edit(path, "rem", "points_left", times=2) for path in DARTS],
    ),
    Job(
        "escape_two_values",
        "Teams get 75 minutes now but only 2 hints",
        "from game import *; only('game.py', 'MINUTES', 'HINTS'); "
        "assert (time_left(5), HINTS) == (70, 2)",
        ESCAPE_ROOM,
        [Edit("game.py", "= 60", "= 75"), Edit("game.py", "= 3", "= 2")],
    ),
    Job(
        "escape_two_files",
        'allow 8 players, and greet them with "Have fun" where it says "Good luck"',
        "from game import *; from screen import *; only('game.py', 'MAX_PLAYERS'); "
        "only('screen.py', 'welcome'); assert (MAX_PLAYERS, welcome('Owls')) == (8, 'Have "
        "fun, Owls')",
        ESCAPE_ROOM,
        [Edit("game.py", "PLAYERS = 6", "PLAYERS = 8"), Edit("screen.py", "Good luck", "Have fun")],
    ),
    Job(
        "decorator_quoted_value",
        "Ran short of skirting board because perimeter(5, 3) said 13. It's 16.",
        "from rooms import perimeter; only('rooms.py', 'perimeter'); "
        "assert [perimeter(5, 3), perimeter(2, 7), perimeter(1.5, 1)] == [16, 18, 5]",
        DECORATOR,
        [Edit("rooms.py", "2 * length + width", "2 * (length + width)")],
    ),
    Job(
        "decorator_polite_change",
        "It'd be lovely if the paint sums assumed two coats unless I say otherwise",
        "from paint import litres; only('paint.py', 'litres'); "
        "assert [litres(24), litres(24, 1), litres(24, coats=3)] == [4, 2, 6]",
        DECORATOR,
        [Edit("paint.py", "coats=1", "coats=2")],
    ),
    Job(
        "gym_question",
        "A member wants to cancel. How many days of notice do they have to give?",
        r"assert re.search(r'(?i)\b45\b|forty.five', answer)",
        GYM,
        answer="45 days.",
    ),
    Job(
        "gym_remove_print",
        'That "checking" print is spilling member details into the log, get rid of it',
        "import turnstile; only('turnstile.py', 'let_in'); seen = []; "
        "turnstile.print = lambda *words: seen.append(words); "
        "assert [turnstile.let_in({'active': on}) for on in (True, False)] == [True, False]; "
        "assert not seen",
        GYM,
        [Edit("turnstile.py", '    print("checking", member)\n', "")],
    ),
    Job(
        "birds_traceback",
        """\
Traceback (most recent call last):
  File "survey.py", line 3, in <module>
    print(tally(["wren", "robin", "wren"]))
  File "sightings.py", line 4, in tally
    counts[bird] += 1
KeyError: 'wren'

can you sort this out?""",
        "from sightings import tally; only('sightings.py', 'tally'); "
        "assert tally(['jay', 'tit', 'jay']) == {'jay': 2, 'tit': 1} and tally([]) == {}",
        BIRDS,
        [Edit("sightings.py", "+= 1", "= counts.get(bird, 0) + 1")],
    ),
    Job(
        "apiary_dutch",
        "We hebben nieuwe potten van 450 gram in plaats van 340, kun je dat aanpassen?",
        "from jars import *; only('jars.py', 'JAR_GRAMS'); assert (JAR_GRAMS, "
        "jars_from(9)) == (450, 20)",
        APIARY,
        [Edit("jars.py", "340", "450")],
    ),
]
