"""Requests in the programs of hobbies and daily chores. Part of tuned-hard."""

from evals.job import Edit, Job

FLORIST = {
    "orders.py": """\
DELIVERY = 6


def order_total(prices, collected):
    if collected:
        return sum(prices) + DELIVERY
    return sum(prices)


def card(sender):
    return f"With love from {sender}"
""",
    "stock.py": "FRESH_DAYS = 5\n\n\ndef is_fresh(days):\n    return days <= FRESH_DAYS\n",
}
PLAYLIST = {
    "player/tracks.py": """\
def next_track(tracks, position):
    return tracks[(position + 2) % len(tracks)]


def previous_track(tracks, position):
    return tracks[position - 1]
""",
    "player/volume.py": "START_VOLUME = 70\nMAX_VOLUME = 100\n\n\ndef louder(volume):\n"
    "    return min(volume + 5, MAX_VOLUME)\n",
}
AQUARIUM = {
    "tank.py": """\
LIGHTS_ON_HOUR = 9
LIGHTS_OFF_HOUR = 21
MORNING_FEED_GRAMS = 4
EVENING_FEED_GRAMS = 4


def daily_feed():
    return MORNING_FEED_GRAMS + EVENING_FEED_GRAMS


def water_litres(tank_litres):
    return tank_litres * 0.85
"""
}
LIFT = {
    "lift.py": """\
MAX_KG = 630
TOP_FLOOR = 11


def display(floor, kg):
    if kg > MAX_KG:
        return "OVL"
    if floor > TOP_FLOOR:
        return "No such floor"
    return f"Going to {floor}"
""",
    "doors.py": "OPEN_SECONDS = 4\n\n\ndef should_close(waited):\n"
    "    return waited >= OPEN_SECONDS\n",
}
KNITTING = {
    "gauge.py": "def sts(cm, per_ten_cm):\n    return round(cm * per_ten_cm / 10)\n",
    "hat.py": "from gauge import sts\n\n\ndef cast_on(head_cm):\n    return sts(head_cm - 4, 22)\n",
    "scarf.py": "import gauge\n\n\ndef cast_on(width_cm):\n"
    "    return gauge.sts(width_cm, 18) + 2\n",
}
LEAGUE = {
    "table.py": """\
WIN = 2
DRAW = 1


def points(wins, draws):
    return wins * WIN + draws * DRAW


def goal_difference(scored, conceded):
    return abs(scored - conceded)
""",
    "squads.py": "SQUAD_SIZE = 14\n\n\ndef has_room(squad):\n    return len(squad) < SQUAD_SIZE\n",
}
EXPENSES = {
    "claims.py": """\
def amounts(lines):
    return [int(line.split(",")[1]) for line in lines]


def total(lines):
    return sum(amounts(lines))
""",
    "month.py": 'from claims import total\n\nprint(total(["train,40", "lunch,8.50"]))\n',
}
TOOL_SHED = {
    "shed.py": """\
TOOLS = ["drill", "ladder", "sander"]
DEPOSIT = 15


def can_lend(tool):
    return tool in TOOLS
""",
    "README.md": "# Tool shed\n\nLends tools to the street.\n",
}

JOBS = [
    Job(
        "florist_symptom",
        "Customers who collect are paying for delivery, and the ones we drive out to aren't",
        "from orders import order_total; only('orders.py', 'order_total'); "
        "assert [order_total([10, 5], collected) for collected in (True, False)] == [15, 21]",
        FLORIST,
        [Edit("orders.py", "if collected", "if not collected")],
    ),
    Job(
        "playlist_symptom",
        "every time I hit next it jumps over a song",
        "from player.tracks import next_track; only('player/tracks.py', 'next_track'); "
        "assert [next_track('abcd', at) for at in range(4)] == list('bcda')",
        PLAYLIST,
        [Edit("player/tracks.py", "+ 2", "+ 1")],
    ),
    Job(
        "aquarium_comment",
        "I'll never remember why it's 0.85. Write a comment there that gravel takes up the rest.",
        "commented('tank.py', 'gravel')",
        AQUARIUM,
        [Edit("tank.py", "0.85", "0.85  # Gravel takes up the rest.")],
    ),
    Job(
        "aquarium_one_of_two_feeds",
        "They leave half their food in the evening, so drop that feed to 2 grams",
        "from tank import *; only('tank.py', 'EVENING_FEED_GRAMS'); assert daily_feed() == 6",
        AQUARIUM,
        [Edit("tank.py", "EVENING_FEED_GRAMS = 4", "EVENING_FEED_GRAMS = 2")],
    ),
    Job(
        "lift_one_message",
        'When the lift is overloaded it should show "Too heavy" rather than that code',
        "from lift import display; only('lift.py', 'display'); "
        "assert [display(2, 631), display(12, 80), display(11, 630)] "
        "== ['Too heavy', 'No such floor', 'Going to 11']",
        LIFT,
        [Edit("lift.py", "OVL", "Too heavy")],
    ),
    Job(
        "knitting_rename_with_callers",
        "Only knitters know what sts means. stitch_count would be clearer, go with that.",
        "renamed('sts', 'stitch_count')",
        KNITTING,
        [
            Edit("gauge.py", "sts", "stitch_count"),
            Edit("hat.py", "sts", "stitch_count", times=2),
            Edit("scarf.py", "sts", "stitch_count"),
        ],
    ),
    Job(
        "league_two_files",
        "New season rules: a win is worth 3 points and squads can have 18 players",
        "from table import points; from squads import SQUAD_SIZE; only('table.py', 'WIN'); "
        "only('squads.py', 'SQUAD_SIZE'); assert (points(2, 1), SQUAD_SIZE) == (7, 18)",
        LEAGUE,
        [Edit("table.py", "= 2", "= 3"), Edit("squads.py", "14", "18")],
    ),
    Job(
        "playlist_two_requests",
        "start the volume at 30 and have louder go up by 10 at a time",
        "from player.volume import *; only('player/volume.py', 'START_VOLUME', 'louder'); "
        "assert [START_VOLUME, louder(30), louder(95)] == [30, 40, 100]",
        PLAYLIST,
        [Edit("player/volume.py", "70", "30"), Edit("player/volume.py", "+ 5", "+ 10")],
    ),
    Job(
        "league_quoted_value",
        "goal_difference(2, 9) is 7?? We got thrashed, that should be -7",
        "from table import goal_difference as gap; only('table.py', 'goal_difference'); "
        "assert [gap(2, 9), gap(5, 1), gap(3, 3)] == [-7, 4, 0]",
        LEAGUE,
        [Edit("table.py", "abs(scored - conceded)", "scored - conceded")],
    ),
    Job(
        "lift_question",
        "The inspector wants to know the most weight it will carry, can you look that up",
        r"assert re.search(r'\b630(?!\d)', answer)",
        LIFT,
        answer="630 kg.",
    ),
    Job(
        "lift_polite_change",
        "I wonder if the doors might stay open for 7 seconds, my neighbour never makes it in",
        "from doors import should_close; only('doors.py', 'OPEN_SECONDS'); "
        "assert [should_close(6.9), should_close(7)] == [False, True]",
        LIFT,
        [Edit("doors.py", "4", "7")],
    ),
    Job(
        "expenses_traceback",
        """\
first time a claim had pence in it and:

Traceback (most recent call last):
  File "month.py", line 3, in <module>
    print(total(["train,40", "lunch,8.50"]))
  File "claims.py", line 6, in total
    return sum(amounts(lines))
  File "claims.py", line 2, in amounts
    return [int(line.split(",")[1]) for line in lines]
ValueError: invalid literal for int() with base 10: '8.50'""",
        "from claims import total; only('claims.py', 'amounts'); "
        "assert total(['a,40', 'b,8.50', 'c,0.25']) == 48.75",
        EXPENSES,
        [Edit("claims.py", "int(", "float(")],
    ),
    Job(
        "florist_spanish",
        "Subimos el precio del envío de 6 a 9, ¿lo puedes cambiar?",
        "from orders import DELIVERY; only('orders.py', 'DELIVERY'); assert DELIVERY == 9",
        FLORIST,
        [Edit("orders.py", "= 6", "= 9")],
    ),
    Job(
        "shed_add_item",
        "Someone donated a jigsaw, put it in with the other tools",
        "from shed import *; only('shed.py', 'TOOLS'); "
        "assert sorted(TOOLS) == ['drill', 'jigsaw', 'ladder', 'sander']",
        TOOL_SHED,
        [Edit("shed.py", '"sander"', '"sander", "jigsaw"')],
    ),
]
