"""Jobs that were set aside, so that a score on them says how other requests will go.

Do not read them, or their failures, while you work on the agent. A job that was read belongs in
one of the files of tuned-hard. seeded.py makes fresh ones.
"""

from evals.job import Edit, Job

LAUNDRETTE = {
    "laundry/cards.py": """\
def top_up(card, amount):
    card["balance"] = amount


def pay(card, price):
    if card["balance"] < price:
        raise ValueError("Not enough credit")
    card["balance"] -= price
""",
    "laundry/machines.py": """\
WASHER = {"minutes": 40, "price": 4}
DRYER = {"minutes": 40, "price": 3}


def free_machines(machines):
    return [machine["number"] for machine in machines if not machine["running"]]
""",
}
REGATTA = {
    "results.py": """\
def finishers(boats):
    return [boat for boat in boats if boat["seconds"] is not None]


def podium(boats):
    ranked = sorted(finishers(boats), key=lambda boat: boat["seconds"])
    return [boat["name"] for boat in ranked[:2]]
""",
    "course.py": """\
LAPS = 3


def to_km(nautical_miles):
    return nautical_miles * 1.852


def race_km(lap_miles):
    return to_km(lap_miles) * LAPS
""",
}
THEATRE = {
    "box_office.py": """\
def can_book(wanted, seats_left):
    return wanted < seats_left


def booking_problem(name, wanted):
    if not name:
        return "Name missing"
    if wanted < 1:
        return "Bad quantity"
    if wanted > 8:
        return "Call us for groups"
    return None
""",
    "evening.py": """\
DOORS_OPEN = "19:00"
CURTAIN_UP = "19:30"
INTERVAL_MINUTES = 15


def running_time(acts):
    return sum(acts) + INTERVAL_MINUTES * (len(acts) - 1)
""",
}
BREWERY = {
    "brew/gravity.py": "def calc2(original, final):\n    return (original - final) * 131.25\n",
    "brew/labels.py": """\
from brew.gravity import calc2


def label(name, original, final):
    return f"{name} {calc2(original, final):.1f}%"
""",
    "brew/duty.py": """\
from brew import gravity


def is_strong(original, final):
    return gravity.calc2(original, final) > 7.5
""",
}
RADIO = {
    "studio.py": """\
STATION = "Harbour FM"
ADVERTS_PER_BREAK = 4
FADE_SECONDS = 2


def advert_break(adverts):
    return adverts[:ADVERTS_PER_BREAK]
""",
    "presenter.py": """\
def introduce(song, artist):
    return f"Up next: {song} by {artist}"


def sign_off():
    return "Good night"
""",
}
FRAMER = {
    "frames.py": """\
def glass_area(width, height):
    return width * height


def moulding_length(width, height):
    return 2 * width + height


def initials(customer):
    return "".join(word[0] for word in customer.split()[:1])
""",
    "README.md": "# Picture framing\n\nWorks out the materials for an order.\n",
}
SKI_HIRE = {
    "hire.py": """\
DAY_RATES = {"skis": 24, "boots": 9, "helmet": 5}


def quote(items, days=1):
    return sum(DAY_RATES[item] for item in items) * days


def deposit(items):
    return 50 if "skis" in items else 20
"""
}
CENSUS = {
    "counts.py": """\
def tally(trees):
    counts = {}
    for species in trees:
        counts[species] += 1
    return counts


def tallest(heights):
    return max(heights)
""",
    "survey.py": 'from counts import tally\n\nprint(tally(["oak", "ash", "oak"]))\n',
}

SMALL_PROJECTS = [
    Job(
        "laundrette_symptom",
        "A customer had 6 on her card, topped up 10, and now she's only got 10. Not happy.",
        "from laundry.cards import top_up; only('laundry/cards.py', 'top_up'); "
        "card = {'balance': 6}; top_up(card, 10); top_up(card, 5); assert card == {'balance': 21}",
        LAUNDRETTE,
        [Edit("laundry/cards.py", "] = amount", "] += amount")],
    ),
    Job(
        "regatta_symptom",
        "whoever comes third never makes it onto the podium",
        "from results import podium; only('results.py', 'podium'); "
        "times = {'a': 90, 'b': 70, 'c': None, 'd': 80, 'e': 95}; "
        "assert podium([{'name': n, 'seconds': s} for n, s in times.items()]) == ['b', 'd', 'a']",
        REGATTA,
        [Edit("results.py", ":2]", ":3]")],
    ),
    Job(
        "theatre_symptom",
        "There are two seats left tonight and it won't let a couple book them",
        "from box_office import can_book; only('box_office.py', 'can_book'); "
        "assert [can_book(n, 2) for n in (1, 2, 3)] == [True, True, False]; "
        "assert can_book(5, 5) and not can_book(1, 0)",
        THEATRE,
        [Edit("box_office.py", "< seats_left", "<= seats_left")],
    ),
    Job(
        "regatta_comment",
        "Stick a comment on race_km so the next person knows that laps are measured buoy to buoy",
        "commented('course.py', 'buoy')",
        REGATTA,
        [Edit("course.py", "def race_km", "# Laps are measured buoy to buoy.\ndef race_km")],
    ),
    Job(
        "theatre_one_message",
        '"Bad quantity" sounds like we\'re telling them off. "Choose at least one seat" is kinder.',
        "replaced('box_office.py', 'Bad quantity', 'Choose at least one seat')",
        THEATRE,
        [Edit("box_office.py", "Bad quantity", "Choose at least one seat")],
    ),
    Job(
        "laundrette_one_of_two_times",
        "Towels are coming out damp, give the dryer 55 minutes",
        "from laundry.machines import *; only('laundry/machines.py', 'DRYER'); "
        "assert DRYER == {'minutes': 55, 'price': 3}",
        LAUNDRETTE,
        [Edit("laundry/machines.py", '40, "price": 3', '55, "price": 3')],
    ),
    Job(
        "brewery_rename_with_callers",
        "Nobody can remember what calc2 does. Let's go with alcohol_percent as its name.",
        "renamed('calc2', 'alcohol_percent')",
        BREWERY,
        [
            Edit(path, "calc2", "alcohol_percent", times=text.count("calc2"))
            for path, text in BREWERY.items()
        ],
    ),
    Job(
        "theatre_two_values",
        "From next week the doors open at 18:45 and the interval is 20 minutes, please update",
        "from evening import *; only('evening.py', 'DOORS_OPEN', 'INTERVAL_MINUTES'); "
        "assert (DOORS_OPEN, INTERVAL_MINUTES) == ('18:45', 20)",
        THEATRE,
        [Edit("evening.py", "= 15", "= 20"), Edit("evening.py", "19:00", "18:45")],
    ),
    Job(
        "radio_two_files",
        'Cut it to 3 adverts a break, and while you\'re there have the sign-off say "Sleep well"',
        "from studio import *; from presenter import *; only('studio.py', 'ADVERTS_PER_BREAK'); "
        "only('presenter.py', 'sign_off'); "
        "assert (ADVERTS_PER_BREAK, sign_off()) == (3, 'Sleep well')",
        RADIO,
        [Edit("studio.py", "= 4", "= 3"), Edit("presenter.py", "Good night", "Sleep well")],
    ),
    Job(
        "framer_quoted_number",
        "I cut a piece short because moulding_length(30, 40) told me 100. All four sides is 140.",
        "from frames import moulding_length as length; only('frames.py', 'moulding_length'); "
        "assert [length(30, 40), length(10, 10), length(7, 2)] == [140, 40, 18]",
        FRAMER,
        [Edit("frames.py", "2 * width + height", "2 * (width + height)")],
    ),
    Job(
        "framer_quoted_text",
        "getting 'M' out of initials('Mary Jo Park'), was hoping for 'MJP'",
        "from frames import initials; only('frames.py', 'initials'); "
        "assert [initials(name) for name in ('Mary Jo Park', 'Al', 'A B C D')] "
        "== ['MJP', 'A', 'ABCD']",
        FRAMER,
        [Edit("frames.py", "[:1]", "")],
    ),
    Job(
        "ski_hire_question",
        "Someone on the phone only wants boots. What deposit do we take for that?",
        r"assert re.search(r'(?i)\b20\b|twenty', answer)",
        SKI_HIRE,
        answer="20.",
    ),
    Job(
        "radio_polite_change",
        "Any chance the fade could last 5 seconds? It's a bit abrupt at the moment.",
        "from studio import *; only('studio.py', 'FADE_SECONDS'); assert FADE_SECONDS == 5",
        RADIO,
        [Edit("studio.py", "= 2", "= 5")],
    ),
    Job(
        "census_traceback",
        """\
first run of the season and I get this

Traceback (most recent call last):
  File "survey.py", line 3, in <module>
    print(tally(["oak", "ash", "oak"]))
  File "counts.py", line 4, in tally
    counts[species] += 1
KeyError: 'oak'""",
        "from counts import tally; only('counts.py', 'tally'); "
        "assert tally(['elm', 'yew', 'elm']) == {'elm': 2, 'yew': 1} and tally([]) == {}",
        CENSUS,
        [Edit("counts.py", "+= 1", "= counts.get(species, 0) + 1")],
    ),
    Job(
        "ski_hire_portuguese",
        "O preço diário do capacete (helmet) subiu para 7, atualiza aí por favor",
        "from hire import DAY_RATES; only('hire.py', 'DAY_RATES'); "
        "assert DAY_RATES == {'skis': 24, 'boots': 9, 'helmet': 7}",
        SKI_HIRE,
        [Edit("hire.py", '"helmet": 5', '"helmet": 7')],
    ),
    Job(
        "regatta_add_function",
        "course.py could do with a to_miles(km) as well, the reverse of to_km",
        "from course import to_miles; only('course.py'); "
        "assert [round(to_miles(km), 3) for km in (1.852, 9.26, 0)] == [1, 5, 0]",
        REGATTA,
        [
            Edit(
                "course.py",
                "def race_km",
                "def to_miles(km):\n    return km / 1.852\n\n\ndef race_km",
            )
        ],
    ),
]

REAL_CODE = [
    Job(
        "real_tracemalloc_quoted_value",
        "_format_size(51200, False) says '51.2 KiB', but that is exactly '50.0 KiB'",
        "from tracemalloc import _format_size as size; only('tracemalloc.py', '_format_size'); "
        "assert [size(n, False) for n in (51200, 12, 20 * 1024**2)] "
        "== ['50.0 KiB', '12 B', '20.0 MiB']; assert size(51200, True) == '+50.0 KiB'",
        library="tracemalloc",
        fault=Edit("tracemalloc.py", "size /= 1024", "size /= 1000"),
    ),
    Job(
        "real_socket_one_message",
        'Beginners are baffled by "unbuffered streams must be binary". '
        'Put "text mode needs a buffer" instead.',
        "replaced('socket.py', 'unbuffered streams must be binary', 'text mode needs a buffer')",
        library="socket",
        solution=[
            Edit("socket.py", "unbuffered streams must be binary", "text mode needs a buffer")
        ],
    ),
    Job(
        "real_ptyprocess_one_of_two_sizes",
        "PtyProcessUnicode should read 4096 at a time by default. The bytes class is fine as is.",
        r"replaced('ptyprocess/ptyprocess.py', r'(?s)(class PtyProcessUnicode.*size=)1024', "
        r"r'\g<1>4096')",
        library="ptyprocess",
        solution=[
            Edit(
                "ptyprocess/ptyprocess.py",
                "self.decoder = codecs.getincrementaldecoder(encoding)(errors=codec_errors)\n\n"
                "    def read(self, size=1024)",
                "self.decoder = codecs.getincrementaldecoder(encoding)(errors=codec_errors)\n\n"
                "    def read(self, size=4096)",
            )
        ],
    ),
    Job(
        "real_webbrowser_rename_with_callers",
        "_synthesize makes it sound like audio code, can it be _controller_for?",
        "renamed('_synthesize', '_controller_for')",
        library="webbrowser",
        solution=[Edit("webbrowser.py", "_synthesize(", "_controller_for(", times=3)],
    ),
    Job(
        "real_mdurl_symptom",
        "When a URL is formatted back into a string, the port is glued straight onto the host "
        "name with no colon",
        "from mdurl import format, parse; only('mdurl/_format.py', 'format'); "
        "urls = ['http://a.test:8080/b?c#d', 'http://a.test/b', 'ftp://me@[::1]:21/']; "
        "assert [format(parse(url)) for url in urls] == urls",
        library="mdurl",
        fault=Edit("mdurl/_format.py", '":" + url.port', "url.port"),
    ),
    Job(
        "real_modulefinder_traceback",
        """\
Can't scan anything since this morning

  File "modulefinder.py", line 470, in add_module
    self.module[fqname] = m = Module(fqname)
AttributeError: 'ModuleFinder' object has no attribute 'module'""",
        "from modulefinder import ModuleFinder; "
        "only('modulefinder.py', 'ModuleFinder.add_module'); "
        "finder = ModuleFinder(); added = finder.add_module('a'); "
        "assert added.__name__ == 'a' and finder.modules == {'a': added}; "
        "assert finder.add_module('a') is added",
        library="modulefinder",
        fault=Edit("modulefinder.py", "self.modules[fqname] = m =", "self.module[fqname] = m ="),
    ),
]

JOBS = SMALL_PROJECTS + REAL_CODE
