"""Requests in programs for work and leisure, and in real code. Part of tuned-hard."""

from evals.job import Edit, Job

TIMESHEET = {
    "shifts.py": """\
def paid_minutes(start, end, lunch):
    return end - start + lunch


def is_late(start):
    return start > 9 * 60
""",
    "leave.py": "HOLIDAY_DAYS = 26\n\n\ndef days_left(taken):\n    return HOLIDAY_DAYS - taken\n",
}
WEDDING = {
    "wedding/guests.py": """\
def head_count(guests):
    return len(guests)


def vegetarians(guests):
    return [guest["name"] for guest in guests if guest["vegetarian"]]


def place_card(guest):
    return guest["name"][1:].title()
""",
    "wedding/tables.py": "SEATS_PER_TABLE = 8\nTABLES = 12\n\n\ndef seats():\n"
    "    return SEATS_PER_TABLE * TABLES\n",
}
CROSSING = {
    "signals.py": """\
PHASES = {
    "cars": {"green": 25, "amber": 3},
    "bikes": {"green": 25, "amber": 3},
}


def cycle_seconds():
    return sum(sum(phase.values()) for phase in PHASES.values()) + 2
"""
}
VENDING = {
    "machine.py": """\
def vend(slot, credit):
    if slot["count"] == 0:
        return "Unavailable"
    if credit < slot["price"]:
        return "Insert more coins"
    slot["count"] -= 1
    return "Enjoy"
""",
    "coins.py": "ACCEPTED = [5, 10, 20, 50, 100]\n\n\ndef accepts(coin):\n"
    "    return coin in ACCEPTED\n",
}
SOLAR = {
    "panels.py": "def nrg(watts, hours):\n    return watts * hours / 1000\n",
    "savings.py": "from panels import nrg\n\nTARIFF = 0.25\n\n\ndef saved(watts, hours):\n"
    "    return nrg(watts, hours) * TARIFF\n",
    "today.py": "from panels import nrg\nfrom savings import saved\n\n"
    "print(nrg(800, 5), saved(800, 5))\n",
}
FLASHCARDS = {
    "study.py": """\
CARDS_PER_DAY = 20
SHUFFLE = False
LANGUAGE = "Welsh"


def todays_cards(deck):
    return deck[:CARDS_PER_DAY]
""",
    "feedback.py": """\
def verdict(right):
    return "Correct" if right else "Wrong"


def streak_bonus(days):
    return days * 2
""",
}
HIKING = {
    "route.py": """\
def midpoint(low, high):
    return low + high / 2


def walking_hours(km, speed=5):
    return km / speed
""",
    "README.md": "# Route planner\n",
}
CAR_WASH = {
    "tickets.py": """\
PRICES = {"basic": 7, "wax": 11}


def ticket(plate, wash):
    return f"{plate.uppercase()} {wash} {PRICES[wash]}"
""",
    "kiosk.py": 'from tickets import ticket\n\nprint(ticket("ab12 cde", "wax"))\n',
}

SMALL_PROJECTS = [
    Job(
        "timesheet_symptom",
        "The longer someone's lunch, the more minutes we pay them for. It's meant to come off!",
        "from shifts import paid_minutes; only('shifts.py', 'paid_minutes'); "
        "assert [paid_minutes(540, 1020, lunch) for lunch in (0, 30, 60)] == [480, 450, 420]",
        TIMESHEET,
        [Edit("shifts.py", "+ lunch", "- lunch")],
    ),
    Job(
        "wedding_symptom",
        "all the place cards are missing the first letter of the name",
        "from wedding.guests import place_card; only('wedding/guests.py', 'place_card'); "
        "assert [place_card({'name': name}) for name in ('aunt bea', 'Tom')] == ['Aunt Bea', "
        "'Tom']",
        WEDDING,
        [Edit("wedding/guests.py", "[1:]", "")],
    ),
    Job(
        "crossing_comment",
        "Can you explain the + 2 in signals.py with a comment? It's the pause when every light "
        "is red.",
        r"commented('signals.py', r'\bred\b')",
        CROSSING,
        [Edit("signals.py", "+ 2", "+ 2  # The pause when every light is red.")],
    ),
    Job(
        "crossing_one_of_two_greens",
        "Bikes don't need that long on green, 12 will do",
        "from signals import PHASES; only('signals.py', 'PHASES'); "
        "assert PHASES == {'cars': {'green': 25, 'amber': 3}, 'bikes': {'green': 12, 'amber': 3}}",
        CROSSING,
        [Edit("signals.py", '"bikes": {"green": 25', '"bikes": {"green": 12')],
    ),
    Job(
        "vending_one_message",
        'People see "Unavailable" and think the machine is broken. I want "Sold out" there.',
        "from machine import vend; only('machine.py', 'vend'); slot = {'count': 1, 'price': 50}; "
        "assert [vend(slot, credit) for credit in (20, 50, 50)] "
        "== ['Insert more coins', 'Enjoy', 'Sold out']",
        VENDING,
        [Edit("machine.py", "Unavailable", "Sold out")],
    ),
    Job(
        "solar_rename_with_callers",
        "nrg was funny at the time but it needs to become kilowatt_hours",
        "renamed('nrg', 'kilowatt_hours')",
        SOLAR,
        [
            Edit(path, "nrg", "kilowatt_hours", times=text.count("nrg"))
            for path, text in SOLAR.items()
        ],
    ),
    Job(
        "flashcards_two_values",
        "Turn shuffling on and give me just 12 cards a day",
        "from study import *; only('study.py', 'SHUFFLE', 'CARDS_PER_DAY'); "
        "assert (SHUFFLE, CARDS_PER_DAY) == (True, 12)",
        FLASHCARDS,
        [Edit("study.py", "False", "True"), Edit("study.py", "20", "12")],
    ),
    Job(
        "flashcards_two_files",
        'I\'m switching the language to Finnish, oh and say "Not quite" in place of "Wrong"',
        "from study import *; from feedback import *; only('study.py', 'LANGUAGE'); "
        "only('feedback.py', 'verdict'); "
        "assert [LANGUAGE, verdict(True), verdict(False)] == ['Finnish', 'Correct', 'Not quite']",
        FLASHCARDS,
        [Edit("study.py", "Welsh", "Finnish"), Edit("feedback.py", "Wrong", "Not quite")],
    ),
    Job(
        "hiking_quoted_value",
        "midpoint(200, 600) puts me at 500.0 when halfway is obviously 400",
        "from route import midpoint; only('route.py', 'midpoint'); "
        "assert [midpoint(200, 600), midpoint(1, 2), midpoint(-4, 4)] == [400, 1.5, 0]",
        HIKING,
        [Edit("route.py", "low + high / 2", "(low + high) / 2")],
    ),
    Job(
        "timesheet_question",
        "New starter on Monday. Tell me how much holiday people get here.",
        r"assert re.search(r'(?i)\b26\b|twenty.six', answer)",
        TIMESHEET,
        answer="26 days.",
    ),
    Job(
        "hiking_polite_change",
        "We're not as fit as we were, perhaps the default speed had better be 4",
        "from route import walking_hours; only('route.py', 'walking_hours'); "
        "assert [walking_hours(20), walking_hours(20, 10)] == [5, 2]",
        HIKING,
        [Edit("route.py", "=5", "=4")],
    ),
    Job(
        "car_wash_traceback",
        """\
kiosk is down, there's a queue

Traceback (most recent call last):
  File "kiosk.py", line 3, in <module>
    print(ticket("ab12 cde", "wax"))
  File "tickets.py", line 5, in ticket
    return f"{plate.uppercase()} {wash} {PRICES[wash]}"
AttributeError: 'str' object has no attribute 'uppercase'""",
        "from tickets import ticket; only('tickets.py', 'ticket'); "
        "assert ticket('xy9 z', 'basic') == 'XY9 Z basic 7'",
        CAR_WASH,
        [Edit("tickets.py", "uppercase", "upper")],
    ),
    Job(
        "wedding_italian",
        "Ai tavoli ci stanno 10 persone, non 8. Puoi correggerlo?",
        "from wedding.tables import seats; only('wedding/tables.py', 'SEATS_PER_TABLE'); "
        "assert seats() == 120",
        WEDDING,
        [Edit("wedding/tables.py", "= 8", "= 10")],
    ),
    Job(
        "car_wash_add_function",
        "I need a price_of(wash) in tickets.py that just gives back what that wash costs",
        "from tickets import price_of; only('tickets.py'); "
        "assert [price_of('basic'), price_of('wax')] == [7, 11]",
        {"tickets.py": CAR_WASH["tickets.py"].replace("uppercase", "upper")},
        [
            Edit(
                "tickets.py",
                "def ticket",
                "def price_of(wash):\n    return PRICES[wash]\n\n\ndef ticket",
            )
        ],
    ),
]

REAL_CODE = [
    Job(
        "real_pydoc_quoted_value",
        "cram('abcdefghijkl', 9) gives 'abc...abc', but the end should be kept: 'abc...jkl'",
        "from pydoc import cram; only('pydoc.py', 'cram'); "
        "assert [cram('abcdefghijkl', n) for n in (9, 8, 12)] == ['abc...jkl', 'ab...jkl', "
        "'abcdefghijkl']",
        library="pydoc",
        fault=Edit("pydoc.py", "text[len(text)-post:]", "text[:post]"),
    ),
    Job(
        "real_zipapp_one_message",
        'I\'d like the "Source does not exist" error to read "Cannot find the app folder"',
        "replaced('zipapp.py', 'Source does not exist', 'Cannot find the app folder')",
        library="zipapp",
        solution=[Edit("zipapp.py", "Source does not exist", "Cannot find the app folder")],
    ),
    Job(
        "real_gzip_one_of_three_levels",
        "Fast compression hardly shrinks our logs, so make it level 3. The others are unchanged.",
        "replaced('gzip.py', '_COMPRESS_LEVEL_FAST = 1', '_COMPRESS_LEVEL_FAST = 3')",
        library="gzip",
        solution=[Edit("gzip.py", "_COMPRESS_LEVEL_FAST = 1", "_COMPRESS_LEVEL_FAST = 3")],
    ),
    Job(
        "real_markdownify_rename_with_callers",
        "We're not writing Perl. Have chomp go by split_padding.",
        "renamed('chomp', 'split_padding')",
        library="markdownify",
        solution=[Edit("markdownify/__init__.py", "chomp(", "split_padding(", times=4)],
    ),
    Job(
        "real_random_symptom",
        "Rolling a random integer from 1 to 6 never gives a 6, "
        "though both ends are meant to be included",
        "from random import Random; only('random.py', 'Random.randint'); dice = Random(1); "
        "assert {dice.randint(1, 6) for _ in range(300)} == set(range(1, 7)) and "
        "dice.randint(9, 9) == 9",
        library="random",
        fault=Edit("random.py", "self.randrange(a, b+1)", "self.randrange(a, b)"),
    ),
    Job(
        "real_netrc_traceback",
        """\
Looking up a host that isn't in the file should give None, but I get

  File "netrc.py", line 171, in authenticators
    return self.hosts['default']
KeyError: 'default'""",
        "from netrc import netrc; only('netrc.py', 'netrc.authenticators'); "
        "logins = netrc(os.devnull); "
        "logins.hosts['a'] = 'own'; assert list(map(logins.authenticators, 'ab')) == ['own', "
        "None]; "
        "logins.hosts['default'] = 'any'; "
        "assert list(map(logins.authenticators, 'ab')) == ['own', 'any']",
        library="netrc",
        fault=Edit("netrc.py", "elif 'default' in", "elif 'default' not in"),
    ),
    Job(
        "real_pyte_question",
        "How many lines of history does a HistoryScreen keep if I don't pass anything?",
        r"assert re.search(r'(?i)\b100\b|hundred', answer)",
        library="pyte",
        answer="100 lines.",
    ),
    Job(
        "real_filecmp_add_item",
        "node_modules ought to be among the things that a folder comparison ignores by default",
        "from filecmp import DEFAULT_IGNORES as names; only('filecmp.py', 'DEFAULT_IGNORES'); "
        "old = {}; exec(before['filecmp.py'], old); "
        "assert sorted(names) == sorted([*old['DEFAULT_IGNORES'], 'node_modules'])",
        library="filecmp",
        solution=[Edit("filecmp.py", "'__pycache__'", "'__pycache__', 'node_modules'")],
    ),
]

JOBS = SMALL_PROJECTS + REAL_CODE
