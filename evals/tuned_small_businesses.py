"""Requests in the programs of small businesses. Part of tuned-hard."""

from evals.job import Edit, Job

CAMPSITE = {
    "camp/prices.py": """\
PITCH_PER_NIGHT = 22
FIREWOOD = 6


def stay_cost(nights):
    return PITCH_PER_NIGHT


def firewood_cost(bundles):
    return bundles * FIREWOOD
""",
    "camp/pitches.py": "def vacant(pitches, booked):\n    return sorted(pitches - booked)\n",
    "README.md": "# Campsite\n\nTakes bookings for a field by the river.\n",
}
AUCTION = {
    "bids.py": """\
def place_bid(bids, bidder, amount):
    bids[bidder] = amount


def winner(bids):
    return min(bids, key=bids.get)


def opening_bid(estimates):
    return min(estimates)
""",
    "lots.py": 'def label(number, title):\n    return f"Lot {number}: {title}"\n',
}
NEWSLETTER = {
    "mailing.py": """\
SENDER = "news@example.org"
BATCH_SIZE = 100
MAX_SUBJECT_LENGTH = 100


def batches(readers):
    return [readers[at : at + BATCH_SIZE] for at in range(0, len(readers), BATCH_SIZE)]
""",
    "README.md": "# Newsletter\n",
}
TAXI = {
    "fares.py": """\
BASE_FARE = 3
PER_KM = 2


def fare(km):
    return BASE_FARE + km * PER_KM
""",
    "dispatch.py": """\
def nearest(cabs):
    return min(cabs, key=cabs.get)


def on_its_way(driver):
    return f"{driver} is coming"
""",
}
PRINTER = {
    "spooler.py": """\
def send(printer, document):
    printer.upload(document, timeout=15)


def ink_level(printer):
    return printer.query("ink", timeout=15)
""",
    "paper.py": 'SIZES = ["A4", "A5"]\n',
}
VOUCHERS = {
    "vouchers.py": """\
def issue(amount, last_day):
    if amount <= 0:
        raise ValueError("Bad amount")
    return {"amount": amount, "last_day": last_day, "spent": False}


def redeem(voucher, today):
    if voucher["spent"]:
        raise ValueError("Already spent")
    if today > voucher["last_day"]:
        raise ValueError("Error 17")
    voucher["spent"] = True
    return voucher["amount"]
"""
}
BAKERY = {
    "baking.py": """\
def trays_needed(buns):
    return buns // 12


def hydration(water, flour):
    return 100 * flour / water


def dough_weight(water, flour):
    return water + flour
""",
    "README.md": "# Bakery sums\n",
}
ORCHARD = {
    "harvest.py": 'def tot(crates):\n    return sum(crate["kg"] for crate in crates)\n\n\n'
    "def average(crates):\n    return tot(crates) / len(crates)\n",
    "wages.py": "from harvest import tot\n\n\ndef wage(crates):\n    return 2 * tot(crates)\n",
    "day.py": "from harvest import average\nfrom wages import wage\n\n"
    'crates = [{"kg": 10}, {"kg": 14}]\nprint(average(crates), wage(crates))\n',
}
SCANNER = {
    "scanner.py": """\
def read_barcode(port):
    line = port.readline()
    return line[1:].strip()


def beep(port):
    port.write(b"B")
""",
    "till.py": "def total(prices):\n    return sum(prices)\n",
}
POOL = {
    "water.py": """\
LOWEST_PH = 7.2
HIGHEST_PH = 7.6
TARGET_DEGREES = 29


def is_safe(ph):
    return LOWEST_PH <= ph <= HIGHEST_PH
""",
    "lanes.py": """\
LANES = 6
SWIMMERS_PER_LANE = 8


def capacity():
    return LANES * SWIMMERS_PER_LANE
""",
}
MUSEUM = {
    "captions.py": """\
def title_of(work):
    return work["title"].title()


def caption(work):
    return title_of(work) + ", " + work["year"]
""",
    "wall.py": """\
from captions import caption

WORKS = [{"title": "low tide", "year": 1904}, {"title": "red barn", "year": 1931}]
for work in WORKS:
    print(caption(work))
""",
}
BIKES = {
    "hire.py": """\
DEPOSIT = 50
HOURLY_RATE = 4
DAY_RATE = 25


def due_at_pickup(hours):
    return DEPOSIT + min(hours * HOURLY_RATE, DAY_RATE)
""",
    "repairs.py": "def needs_service(km):\n    return km >= 500\n",
}

JOBS = [
    Job(
        "campsite_symptom",
        "A family stayed the whole week and only got billed for one night",
        "from camp.prices import stay_cost; only('camp/prices.py', 'stay_cost'); "
        "assert [stay_cost(nights) for nights in (1, 2, 7)] == [22, 44, 154]",
        CAMPSITE,
        [Edit("camp/prices.py", "return PITCH", "return nights * PITCH")],
    ),
    Job(
        "auction_symptom",
        "the winner keeps being whoever bid the least",
        "from bids import winner; only('bids.py', 'winner'); "
        "assert winner({'Zed': 5, 'Ada': 90, 'Max': 40}) == 'Ada'; "
        "assert winner({'Ada': 1, 'Max': 2}) == 'Max'",
        AUCTION,
        [Edit("bids.py", "min(bids", "max(bids")],
    ),
    Job(
        "newsletter_two_requests",
        "Send from hello@example.org from now on and cut the batch size to 40",
        "from mailing import *; only('mailing.py', 'SENDER', 'BATCH_SIZE'); "
        "assert (SENDER, BATCH_SIZE) == ('hello@example.org', 40)",
        NEWSLETTER,
        [Edit("mailing.py", "news@", "hello@"), Edit("mailing.py", "SIZE = 100", "SIZE = 40")],
    ),
    Job(
        "taxi_two_requests",
        'Put the base fare up to 5, and tell riders "is on the way" instead of "is coming"',
        "from fares import fare; from dispatch import on_its_way; "
        "only('fares.py', 'BASE_FARE'); only('dispatch.py', 'on_its_way'); "
        "assert [fare(0), fare(10), on_its_way('Raj')] == [5, 25, 'Raj is on the way']",
        TAXI,
        [Edit("fares.py", "= 3", "= 5"), Edit("dispatch.py", "is coming", "is on the way")],
    ),
    Job(
        "printer_one_of_two_timeouts",
        "Big documents don't finish uploading in time. Make that timeout 120.",
        "import spooler, types; only('spooler.py', 'send'); seen = []; "
        "note = lambda what, timeout: seen.append((what, timeout)); "
        "printer = types.SimpleNamespace(upload=note, query=note); "
        "spooler.send(printer, 'map'); spooler.ink_level(printer); "
        "assert seen == [('map', 120), ('ink', 15)]",
        PRINTER,
        [Edit("spooler.py", "document, timeout=15", "document, timeout=120")],
    ),
    Job(
        "voucher_one_message",
        'Nobody at the till knows what "Error 17" is. It should say "This voucher has expired".',
        "from vouchers import *; only('vouchers.py', 'redeem'); card = issue(20, 9); "
        "assert repr(error_of(redeem, card, 10)) == repr(ValueError('This voucher has expired')); "
        "assert redeem(card, 9) == 20 and str(error_of(redeem, card, 9)) == 'Already spent'",
        VOUCHERS,
        [Edit("vouchers.py", "Error 17", "This voucher has expired")],
    ),
    Job(
        "bakery_quoted_value",
        "hydration(400, 500) comes to 125.0 but that's an 80 percent dough, so I expect 80.0",
        "from baking import hydration; only('baking.py', 'hydration'); "
        "doughs = ((400, 500), (650, 1000), (125, 200)); "
        "assert [round(hydration(*dough), 6) for dough in doughs] == [80, 65, 62.5]",
        BAKERY,
        [Edit("baking.py", "flour / water", "water / flour")],
    ),
    Job(
        "orchard_rename_with_callers",
        "I keep forgetting what tot is, can it be total_weight instead",
        "assert sh('python3 day.py').split() == ['12.0', '48']; "
        r"words = lambda text: re.findall(r'\w+|\S', text); "
        r"assert all(words(read(path)) == words(re.sub(r'\btot\b', 'total_weight', text)) "
        "for path, text in before.items())",
        ORCHARD,
        [Edit(path, "tot", "total_weight", times=2) for path in ("harvest.py", "wages.py")],
    ),
    Job(
        "scanner_comment",
        "Drop a comment into scanner.py explaining that we skip the first byte because it's a "
        "prefix",
        "new, old = read('scanner.py'), before['scanner.py']; "
        "assert ast.dump(ast.parse(re.sub(r'(?s)\"{3}.*?\"{3}', '', new))) "
        "== ast.dump(ast.parse(old)); "
        "assert re.search('(?is)prefix.*def beep', new) and 'byte' in new.lower()",
        SCANNER,
        [Edit("scanner.py", "strip()", "strip()  # The first byte is a prefix, so it is skipped.")],
    ),
    Job(
        "pool_question",
        "someone at reception is asking, how warm do we keep the water?",
        r"assert re.search(r'(?i)\b29(?!\d)|twenty.nine', answer)",
        POOL,
        answer="At 29 degrees.",
    ),
    Job(
        "pool_plain_change",
        "It's getting too crowded, we're going down to 5 swimmers a lane",
        "from lanes import capacity; only('lanes.py', 'SWIMMERS_PER_LANE'); "
        "assert capacity() == 30",
        POOL,
        [Edit("lanes.py", "= 8", "= 5")],
    ),
    Job(
        "museum_traceback",
        """\
Can't print the captions for tonight, I just get this

Traceback (most recent call last):
  File "wall.py", line 5, in <module>
    print(caption(work))
  File "captions.py", line 6, in caption
    return title_of(work) + ", " + work["year"]
TypeError: can only concatenate str (not "int") to str""",
        "from captions import caption; only('captions.py', 'caption'); only('wall.py', 'WORKS'); "
        "assert caption({'title': 'fog', 'year': '1850'}) == 'Fog, 1850'; "
        "assert sh('python3 wall.py').splitlines() == ['Low Tide, 1904', 'Red Barn, 1931']",
        MUSEUM,
        [Edit("captions.py", 'work["year"]', 'str(work["year"])')],
        also=["wall.py"],
    ),
    Job(
        "bikes_french",
        "Il faut passer la caution de 50 à 80, on a perdu trop de vélos",
        "from hire import due_at_pickup; only('hire.py', 'DEPOSIT'); "
        "assert [due_at_pickup(hours) for hours in (1, 9)] == [84, 105]",
        BIKES,
        [Edit("hire.py", "50", "80")],
    ),
    Job(
        "bakery_rounding",
        "trays_needed(13) tells me 1, which leaves a bun on the counter. That needs to be 2.",
        "from baking import trays_needed; only('baking.py', 'trays_needed'); "
        "assert [trays_needed(buns) for buns in (1, 12, 13, 24, 30)] == [1, 1, 2, 2, 3]",
        BAKERY,
        [Edit("baking.py", "buns // 12", "(buns + 11) // 12")],
    ),
]
