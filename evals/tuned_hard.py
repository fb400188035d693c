"""Jobs worded as people talk, or set in real code, that guided mode may be tuned on.

A score on them is a training score.
"""

from evals import (
    tuned_clubs,
    tuned_everyday,
    tuned_hobbies,
    tuned_languages,
    tuned_real_code,
    tuned_small_businesses,
    tuned_small_projects,
    tuned_work_and_leisure,
)
from evals.job import Edit, Job, Write

SHOP = {
    "shop/basket.py": """\
from shop.prices import price_of


def add(basket, item, quantity=1):
    basket[item] = basket.get(item, 0) + quantity


def item_count(basket):
    return sum(basket.values())


def total(basket):
    amount = 0
    for item, quantity in basket.items():
        amount += price_of(item)
    return amount
""",
    "shop/prices.py": """\
PRICES = {"tea": 4, "mug": 9, "spoon": 2}


def price_of(item):
    return PRICES[item]
""",
    "README.md": "# Shop\n\nA small till.\n",
}
CLIENT = {
    "client.py": """\
import socket

CONNECT_TIMEOUT = 10
READ_TIMEOUT = 10
RETRIES = 3


def connect(host, port):
    link = socket.create_connection((host, port), CONNECT_TIMEOUT)
    link.settimeout(READ_TIMEOUT)
    return link
""",
    "log.py": 'LEVEL = "debug"\nKEEP_DAYS = 3\n',
}
SIGNUP = {
    "signup.py": """\
def check_name(name):
    if not name.strip():
        raise ValueError("Invalid name")
    return name.strip()


def check_email(email):
    if "@" not in email:
        raise ValueError("Invalid email")
    return email.lower()


def check_password(password):
    if len(password) < 8:
        raise ValueError("Invalid password")
    if password.isdigit():
        raise ValueError("Password needs a letter")
    return password
"""
}
WEATHER = {
    "convert.py": """\
def to_kelvin(celsius):
    return celsius + 273.15


def to_fahrenheit(celsius):
    return celsius * 9 / 5 - 32


def to_mph(kmh):
    return kmh / 1.609
""",
}
PAYROLL = {
    "pay.py": "def calc(hours, rate):\n    return hours * rate\n\n\n"
    "def calc_tax(amount):\n    return amount // 5\n",
    "slip.py": "from pay import calc, calc_tax\n\n\ndef net(hours, rate):\n"
    "    gross = calc(hours, rate)\n    return gross - calc_tax(gross)\n",
    "report.py": "import pay\nimport slip\n\nprint(pay.calc(10, 20), slip.net(10, 20))\n",
}
APP = {
    "app.py": """\
import time

PORT = 8000


def start(server):
    server.bind(PORT)
    time.sleep(2)
    server.listen()


def stop(server):
    server.close()
"""
}
GRADES = {
    "grades.py": """\
def best(scores):
    return max(scores, default=0)


def average(scores):
    return sum(scores) / len(scores)
""",
    "main.py": """\
from grades import average

CLASSES = {"art": [6, 8], "latin": []}
for name, scores in CLASSES.items():
    print(name, average(scores))
""",
}
COMPOSE = """\
services:
  web:
    image: shop/web:2.1
    deploy:
      replicas: 2
  worker:
    image: shop/worker:2.1
    deploy:
      replicas: 2
"""

JOBS = [
    Job(
        "symptom",
        "Buying three only charges for one",
        "from shop.basket import *; assert total({'tea': 3, 'mug': 1}) == 21 and total({}) == 0; "
        "only('shop/basket.py', 'total')",
        SHOP,
        [Edit("shop/basket.py", "+= price_of(item)", "+= price_of(item) * quantity")],
    ),
    Job(
        "two_requests",
        "bump the retries to 5 and turn the log level down to warning",
        "import client, log; assert (client.RETRIES, log.LEVEL.lower()) == (5, 'warning'); "
        "only('client.py', 'RETRIES'); only('log.py', 'LEVEL')",
        CLIENT,
        [Edit("client.py", "= 3", "= 5"), Edit("log.py", "debug", "warning")],
    ),
    Job(
        "one_of_two_values",
        "Slow responses keep getting cut off, give the read timeout 60 seconds",
        "import client; assert client.READ_TIMEOUT == 60; only('client.py', 'READ_TIMEOUT')",
        CLIENT,
        [Edit("client.py", "READ_TIMEOUT = 10", "READ_TIMEOUT = 60")],
    ),
    Job(
        "one_message",
        'When the password is too short the error should say "Use at least 8 characters"',
        "from signup import check_password as check; only('signup.py', 'check_password'); "
        "assert str(error_of(check, 'abc')) == 'Use at least 8 characters'; "
        "assert str(error_of(check, '12345678')) == 'Password needs a letter'; "
        "assert check('abcdefgh') == 'abcdefgh'",
        SIGNUP,
        [Edit("signup.py", "Invalid password", "Use at least 8 characters")],
    ),
    Job(
        "quoted_value",
        "to_fahrenheit(100) gives me 148.0, that should be 212",
        "from convert import *; assert [to_fahrenheit(c) for c in (100, 0, -40)] == [212, 32, -40]"
        "; only('convert.py', 'to_fahrenheit')",
        WEATHER,
        [Edit("convert.py", "- 32", "+ 32")],
    ),
    Job(
        "rename_with_callers",
        "calc is a terrible name, call it gross_pay",
        r"assert all(read(path).split() == re.sub(r'\bcalc\b', 'gross_pay', text).split() "
        "for path, text in before.items() if path != 'slip.py'); "
        "assert sh('python3 report.py').split() == ['200', '160']; "
        r"assert not re.search(r'\bcalc\b', read('slip.py'))",
        PAYROLL,
        [
            *(Edit(path, "calc(", "gross_pay(") for path in PAYROLL),
            Edit("slip.py", "calc,", "gross_pay,"),
        ],
    ),
    Job(
        "comment",
        "Leave a comment in app.py saying that the sleep gives the database time to start",
        "assert ast.dump(ast.parse(read('app.py'))) == ast.dump(ast.parse(before['app.py'])); "
        "assert re.search('(?i)#.*database', read('app.py'))",
        APP,
        [Edit("app.py", "sleep(2)", "sleep(2)  # Gives the database time to start.")],
    ),
    Job(
        "question_as_order",
        "Give me the price of a mug",
        r"assert re.search(r'\b(9|nine)\b', answer)",
        SHOP,
        answer="A mug costs 9.",
    ),
    Job(
        "order_as_question",
        "Could we listen on 9090 instead?",
        "import app; assert app.PORT == 9090; only('app.py', 'PORT')",
        APP,
        [Edit("app.py", "8000", "9090")],
    ),
    Job(
        "traceback",
        """\
Traceback (most recent call last):
  File "main.py", line 5, in <module>
    print(name, average(scores))
  File "grades.py", line 6, in average
    return sum(scores) / len(scores)
ZeroDivisionError: division by zero

the average of no scores should just be 0""",
        "from grades import *; assert (average([]), average([6, 9])) == (0, 7.5); "
        "only('grades.py', 'average')",
        GRADES,
        [Edit("grades.py", "len(scores)", "len(scores) if scores else 0")],
    ),
    Job(
        "spanish",
        "La contraseña debe tener al menos 12 caracteres, no 8. Cámbialo en signup.py.",
        "from signup import check_password as check; only('signup.py', 'check_password'); "
        "assert check('a' * 12) == 'a' * 12; error_of(check, 'a' * 11); error_of(check, '1' * 12)",
        SIGNUP,
        [Edit("signup.py", "< 8", "< 12")],
    ),
    Job(
        "not_python",
        "the queue is backing up, we need 6 replicas of the worker",
        "assert read('compose.yaml').rstrip() == before['compose.yaml'].rstrip()[:-1] + '6'",
        {"compose.yaml": COMPOSE, "README.md": "# Deployment\n"},
        [Write("compose.yaml", COMPOSE.removesuffix("2\n") + "6\n")],
    ),
    Job(
        "real_quoted_value",
        "median_low([1, 3, 5, 7]) comes back as 5 but it should be 3",
        "from statistics import median_low as low; only('statistics.py', 'median_low'); "
        "assert [low([1, 3, 5, 7]), low([9, 2, 4]), low([8, 6]), low([1])] == [3, 4, 6, 1]; "
        "assert type(error_of(low, [])).__name__ == 'StatisticsError'",
        library="statistics",
        fault=Edit("statistics.py", "return data[n // 2 - 1]", "return data[n // 2]"),
    ),
    Job(
        "real_one_message",
        'Reword the "Empty octet not permitted" error to "An octet is missing"',
        "assert read('ipaddress.py') == "
        "before['ipaddress.py'].replace('Empty octet not permitted', 'An octet is missing')",
        library="ipaddress",
        solution=[Edit("ipaddress.py", "Empty octet not permitted", "An octet is missing")],
    ),
    Job(
        "real_default",
        "get_close_matches should return up to 5 matches by default",
        "from difflib import get_close_matches as close; only('difflib.py', 'get_close_matches'); "
        "words = ['word' + letter for letter in 'abcdefg']; "
        "assert [len(close('word', words)), len(close('word', words, 2))] == [5, 2]; "
        "assert close('word', ['other', 'ward', 'wide']) == ['ward']",
        library="difflib",
        solution=[Edit("difflib.py", "possibilities, n=3,", "possibilities, n=5,", times=2)],
    ),
    Job(
        "real_symptom",
        "The number of addresses in a network is one short, a /24 says it has 255",
        "from ipaddress import ip_network as net; "
        "only('ipaddress.py', '_BaseNetwork.num_addresses'); "
        "assert [net(n).num_addresses for n in ('10.0.0.0/24', '10.0.0.1/32', '::/126')] "
        "== [256, 1, 4]",
        library="ipaddress",
        fault=Edit(
            "ipaddress.py",
            "int(self.broadcast_address) - int(self.network_address) + 1",
            "int(self.broadcast_address) - int(self.network_address)",
        ),
    ),
    Job(
        "real_package",
        "Version('1.2.3').micro is 2 here, expected 3",
        "from packaging.version import Version; only('packaging/version.py', 'Version.micro'); "
        "assert [Version(v).micro for v in ('1.2.3', '4.5', '6.7.8.9')] == [3, 0, 8]",
        library="packaging",
        fault=Edit(
            "packaging/version.py", "return self.release[2] if", "return self.release[1] if"
        ),
    ),
    *tuned_languages.JOBS,
    *tuned_small_projects.JOBS,
    *tuned_everyday.JOBS,
    *tuned_small_businesses.JOBS,
    *tuned_clubs.JOBS,
    *tuned_hobbies.JOBS,
    *tuned_work_and_leisure.JOBS,
    *tuned_real_code.JOBS,
]
