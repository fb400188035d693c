"""Everyday requests in small projects. Part of tuned-hard."""

from evals.job import Edit, Job

KENNEL = {
    "kennel/bills.py": """\
NIGHT = 30
BATH = 15


def boarding(nights):
    return nights * NIGHT


def bill(nights, baths):
    return boarding(nights) - baths * BATH


def still_owed(total, deposit):
    return total - deposit
""",
    "kennel/dogs.py": """\
def check_in(pens, dog):
    pens.append(dog)


def needs_bath(dog):
    return dog["muddy"]
""",
    "README.md": "# Kennel\n\nBoards dogs while their owners are away.\n",
}
CAR_PARK = {
    "barrier.py": """\
def new_car_park(spaces):
    return {"free": spaces, "plates": set()}


def drive_in(car_park, plate):
    car_park["plates"].add(plate)
    car_park["free"] -= 1


def drive_out(car_park, plate):
    car_park["plates"].remove(plate)
""",
    "sign.py": 'def sign(car_park):\n    return "SPACES" if car_park["free"] else "FULL"\n',
}
QUIZ = {
    "marking.py": """\
PASS_MARK = 60
MINUTES_ALLOWED = 60


def score(answers, key):
    right = sum(given == wanted for given, wanted in zip(answers, key))
    return 100 * right // len(key)


def dump_answers(answers):
    print(answers)


def passed(answers, key):
    return score(answers, key) >= PASS_MARK
""",
    "questions.py": 'KEY = ["b", "d", "a", "a", "c"]\n',
}
LAUNDRY = {
    "programmes.py": """\
COTTON = {"degrees": 40, "spin": 1400}
WOOL = {"degrees": 40, "spin": 600}
RINSE = {"degrees": 20, "spin": 800}
""",
    "machine.py": """\
def wash(drum, programme):
    drum.heat(programme["degrees"])
    drum.spin(programme["spin"])
""",
}
GYM = {
    "lockers.py": """\
LOCKERS = range(1, 51)


def claim(taken, number, member):
    if number not in LOCKERS:
        raise LookupError("No such locker")
    if number in taken:
        raise PermissionError("Denied")
    taken[number] = member


def release(taken, number, member):
    if taken.get(number) != member:
        raise PermissionError("Denied")
    del taken[number]
"""
}
CONFERENCE = {
    "names.py": """\
def surname(name):
    return name.split()[-1]


def initials(name):
    return "".join(word[0].upper() for word in name.split()[1:])
""",
    "badges.py": "from names import initials, surname\n\n\ndef badge(name):\n"
    '    return f"[{initials(name)}] {surname(name)}"\n',
}
FERRY = {
    "ferry/tickets.py": 'def chk(ticket):\n    return ticket["paid"] and not ticket["used"]\n\n\n'
    'def chksum(ticket):\n    return ticket["number"] % 7\n',
    "ferry/gangway.py": "from ferry.tickets import chk, chksum\n\n\ndef board(queue):\n"
    "    return [chksum(ticket) for ticket in queue if chk(ticket)]\n",
    "kiosk.py": "from ferry import gangway, tickets\n\n"
    'ticket = {"number": 23, "paid": True, "used": False}\n'
    "print(tickets.chk(ticket), gangway.board([ticket]))\n",
}
BOILER = {
    "boiler.py": """\
def light(burner, pump):
    pump.start()
    burner.ignite()


def shut_down(burner, pump):
    burner.off()
    pump.stop(after_seconds=90)


def is_lit(burner):
    return burner.flame
""",
    "thermostat.py": "TARGET = 20\n\n\ndef wants_heat(degrees):\n    return degrees < TARGET\n",
}
KAYAKS = {
    "tours.py": """\
MIN_AGE = 12
SMALLEST_GROUP = 2
LARGEST_GROUP = 18


def accepts(ages):
    return SMALLEST_GROUP <= len(ages) <= LARGEST_GROUP and min(ages) >= MIN_AGE
""",
    "receipt.py": """\
def header(customer):
    return f"Receipt for {customer}"


def receipt(customer, total):
    return "\\n".join([header(customer), f"Total: {total}", "Goodbye"])
""",
    "README.md": "# Kayak tours\n",
}
CHOIR = {
    "programme.py": """\
def heading(part):
    return part.upper()


def singers_line(names):
    ordered = names.sort()
    return ", ".join(ordered)
""",
    "concert.py": """\
from programme import heading, singers_line

PARTS = {"altos": ["Wanda", "Bea", "Noor"], "basses": ["Otto", "Hal"]}
for part, names in PARTS.items():
    print(heading(part), singers_line(names))
""",
}
PIZZERIA = {
    "delivery.py": """\
FEE = 4
FREE_FROM = 50


def delivery_fee(order_total):
    return 0 if order_total >= FREE_FROM else FEE
""",
    "oven.py": "DEGREES = 430\nPIZZAS_PER_HOUR = 50\n",
}
NIGHT_SHIFT = {
    "ops/crontab": """\
0 2 * * * /opt/ops/rotate-logs.sh
0 2 * * * /opt/ops/backup.sh
30 8 * * 1 /opt/ops/weekly-report.sh
""",
    "ops/backup.sh": "#!/bin/sh\ntar czf /backups/data.tgz /var/data\n",
}
RADIO = {
    "radio.service": """\
[Unit]
Description=Internet radio

[Service]
User=root
ExecStart=/usr/local/bin/radio --volume 5
Restart=always
RestartSec=5
""",
    "stations.txt": "Jazz\nNews\n",
}

JOBS = [
    Job(
        "first_symptom",
        "Owners have worked out that asking for a bath makes the stay cheaper",
        "from kennel.bills import bill; only('kennel/bills.py', 'bill'); "
        "assert [bill(2, 0), bill(2, 1), bill(1, 3)] == [60, 75, 75]",
        KENNEL,
        [Edit("kennel/bills.py", "- baths", "+ baths")],
    ),
    Job(
        "second_symptom",
        "half the cars have driven out and the sign is still saying FULL",
        "from barrier import *; from sign import sign; only('barrier.py', 'drive_out'); "
        "park = new_car_park(2); drive_in(park, 'A'); drive_in(park, 'B'); "
        "assert sign(park) == 'FULL'; drive_out(park, 'A'); "
        "assert park == {'free': 1, 'plates': {'B'}}; drive_out(park, 'B'); "
        "assert park['free'] == 2",
        CAR_PARK,
        [Edit("barrier.py", "remove(plate)\n", 'remove(plate)\n    car_park["free"] += 1\n')],
    ),
    Job(
        "two_in_one_sentence",
        "Pass mark goes up to 70 this term, and dump_answers can go, nothing calls it",
        "import marking; only('marking.py', 'PASS_MARK', 'dump_answers'); "
        "assert marking.PASS_MARK == 70 and not hasattr(marking, 'dump_answers')",
        QUIZ,
        [
            Edit("marking.py", "MARK = 60", "MARK = 70"),
            Edit("marking.py", "def dump_answers(answers):\n    print(answers)\n\n\n", ""),
        ],
    ),
    Job(
        "one_value_of_two",
        "Shrunk another jumper. Wool needs washing at 30.",
        "from programmes import WOOL; only('programmes.py', 'WOOL'); "
        "assert WOOL == {'degrees': 30, 'spin': 600}",
        LAUNDRY,
        [Edit("programmes.py", '40, "spin": 600', '30, "spin": 600')],
    ),
    Job(
        "reworded_message",
        "Someone who tries to claim a locker that's taken ought to be told \"That locker is in "
        'use"',
        "from lockers import claim; only('lockers.py', 'claim'); taken = {}; "
        "claim(taken, 7, 'Kim'); "
        "assert [repr(error_of(claim, taken, number, 'Lee')) for number in (7, 99)] == "
        "[repr(PermissionError('That locker is in use')), repr(LookupError('No such locker'))]; "
        "assert taken == {7: 'Kim'}",
        GYM,
        [
            Edit(
                "lockers.py",
                '"Denied")\n    taken[',
                '"That locker is in use")\n    taken[',
            )
        ],
    ),
    Job(
        "wrong_value_quoted",
        "Why am I seeing 'AE' for initials('Mary Ann Evans')? It has to be 'MAE', please mend it",
        "from names import initials; only('names.py', 'initials'); "
        "names = ('Mary Ann Evans', 'bo li', 'Cher'); "
        "assert [initials(name) for name in names] == ['MAE', 'BL', 'C']",
        CONFERENCE,
        [Edit("names.py", "[1:]", "")],
    ),
    Job(
        "ferry_new_name",
        "review comment I got: chk -> is_valid_ticket. can you take care of it",
        "assert sh('python3 kiosk.py').split() == ['True', '[2]']; "
        r"words = lambda text: sorted(re.findall(r'\w+|\S', text)); "
        r"assert all(words(read(path)) == words(re.sub(r'\bchk\b', 'is_valid_ticket', text)) "
        "for path, text in before.items())",
        FERRY,
        [
            *(Edit(path, "chk(", "is_valid_ticket(") for path in FERRY),
            Edit("ferry/gangway.py", "chk,", "is_valid_ticket,"),
        ],
    ),
    Job(
        "added_comment",
        "That 90 in boiler.py could do with a comment: the pump runs on to cool the exchanger",
        "new, old = read('boiler.py'), before['boiler.py']; "
        "assert ast.dump(ast.parse(re.sub(r'(?s)\"{3}.*?\"{3}', '', new))) "
        "== ast.dump(ast.parse(old)); "
        "assert re.search('(?is)ignite.*cool.*def is_lit', new) and 'exchanger' in new",
        BOILER,
        [Edit("boiler.py", "=90)", "=90)  # The pump runs on to cool the exchanger.")],
    ),
    Job(
        "question_in_disguise",
        "Got a school on the phone, remind me how many people we can take on one tour",
        r"assert re.search(r'(?i)\b(18|eighteen)\b', answer)",
        KAYAKS,
        answer="Up to 18.",
    ),
    Job(
        "order_in_disguise",
        'How about we sign off receipts with "See you on the water"? "Goodbye" is a bit cold',
        "from receipt import receipt; only('receipt.py', 'receipt'); "
        "assert receipt('Kim', 40).splitlines() "
        "== ['Receipt for Kim', 'Total: 40', 'See you on the water']",
        KAYAKS,
        [Edit("receipt.py", "Goodbye", "See you on the water")],
    ),
    Job(
        "pasted_traceback",
        """\
Traceback (most recent call last):
  File "concert.py", line 5, in <module>
    print(heading(part), singers_line(names))
  File "programme.py", line 7, in singers_line
    return ", ".join(ordered)
TypeError: can only join an iterable

no idea what I did, I only wanted them alphabetical""",
        "from programme import singers_line; only('programme.py', 'singers_line'); "
        "assert singers_line(['Cy', 'Al', 'Bo']) == 'Al, Bo, Cy'; "
        "assert sh('python3 concert.py').splitlines() "
        "== ['ALTOS Bea, Noor, Wanda', 'BASSES Hal, Otto']",
        CHOIR,
        [Edit("programme.py", "names.sort()", "sorted(names)")],
    ),
    Job(
        "not_in_english",
        "A entrega passa a ser grátis a partir de 35 em vez de 50, altera isso por favor",
        "from delivery import delivery_fee; only('delivery.py', 'FREE_FROM'); "
        "assert [delivery_fee(total) for total in (10, 34.5, 35, 60)] == [4, 4, 0, 0]",
        PIZZERIA,
        [Edit("delivery.py", "50", "35")],
    ),
    Job(
        "not_in_python",
        "the backup and the log rotation trip over each other at 2am, push the backup to 4",
        "wanted = before['ops/crontab'].replace('2 * * * /opt/ops/back', '4 * * * /opt/ops/back'); "
        "entries = lambda text: "
        "sorted(line.split() for line in text.splitlines() if line.strip() and line[0] != '#'); "
        "assert entries(read('ops/crontab')) == entries(wanted)",
        NIGHT_SHIFT,
        [Edit("ops/crontab", "2 * * * /opt/ops/backup", "4 * * * /opt/ops/backup")],
    ),
    Job(
        "two_not_in_python",
        "radio.service should run as the user pi, not root, and wait 20 seconds before restarting",
        "wanted = before['radio.service'].replace('root', 'pi').replace('Sec=5', 'Sec=20'); "
        "assert read('radio.service').replace('=20s', '=20').split() == wanted.split()",
        RADIO,
        [Edit("radio.service", "root", "pi"), Edit("radio.service", "Sec=5", "Sec=20")],
    ),
]
