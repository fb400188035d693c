"""Small, plainly worded jobs that shaped guided mode. A score on them is a training score."""

from evals.job import Edit, Job, Write

LONG_SETTINGS = "".join(
    f"# {part.title()}\n{part.upper()}_ENABLED = True\n{part.upper()}_LIMIT = {100 + number}\n"
    f'{part.upper()}_LABEL = "{part}"\n\n'
    for number, part in enumerate(
        [
            "audit",
            "backup",
            "billing",
            "cache",
            "export",
            "import",
            "invoice",
            "mail",
            "metrics",
            "queue",
            "report",
            "search",
            "session",
            "storage",
            "upload",
            "webhook",
        ]
    )
)
LONG_MODULE = "\n\n".join(
    f'def {unit}_to_metres(value):\n    """Convert {unit} to metres."""\n    return value {step}\n'
    for unit, step in {
        "inches": "* 0.0254",
        "feet": "* 0.3048",
        "yards": "* 0.9144",
        "fathoms": "* 1.8288",
        "chains": "* 20.1168",
        "kilometres": "/ 1000",
        "furlongs": "* 201.168",
        "miles": "* 1609.344",
        "leagues": "* 4828.032",
        "centimetres": "/ 100",
        "millimetres": "/ 1000",
    }.items()
)

JOBS = [
    Job(
        "new_script",
        "Write countdown.py, which prints 3, 2 and 1 on separate lines",
        "assert sh('python3 countdown.py').split() == ['3', '2', '1']",
        solution=[Write("countdown.py", "print(3)\nprint(2)\nprint(1)\n")],
    ),
    Job(
        "new_module",
        "Create util/strings.py with a function shout(text) that returns the text in upper case",
        "from util.strings import shout; assert shout('ab') == 'AB'",
        {"main.py": "print('start')\n"},
        solution=[
            Write("util/strings.py", "def shout(text):\n    return text.upper()\n"),
            Write("util/__init__.py", ""),
        ],
    ),
    Job(
        "new_text_file",
        "Make a file called VERSION.txt containing 0.4.2",
        "assert read('VERSION.txt').strip() == '0.4.2'",
        solution=[Write("VERSION.txt", "0.4.2\n")],
    ),
    Job(
        "yaml_value",
        "Use 8 workers in deploy.yaml",
        "assert read('deploy.yaml') == before['deploy.yaml'].replace('2', '8')",
        {"deploy.yaml": "service: shop\nworkers: 2\nlogging:\n  level: info\n"},
        solution=[Edit("deploy.yaml", "2", "8")],
    ),
    Job(
        "unnamed_file",
        "Raise the maximum number of login attempts to 10",
        "from auth.rules import *; assert (MAX_LOGIN_ATTEMPTS, LOCK_MINUTES) == (10, 15)",
        {
            "auth/rules.py": "MAX_LOGIN_ATTEMPTS = 4\nLOCK_MINUTES = 15\n",
            "shop/cart.py": "MAX_ITEMS = 50\n",
            "shop/tax.py": "RATE = 0.2\n",
            "README.md": "# Shop\n",
        },
        solution=[Edit("auth/rules.py", "4", "10")],
    ),
    Job(
        "long_settings",
        "Set the upload limit in config.py to 500",
        "assert read('config.py') == before['config.py'].replace('114', '500')",
        {"config.py": LONG_SETTINGS},
        solution=[Edit("config.py", "114", "500")],
    ),
    Job(
        "json_entry",
        'Add "license": "MIT" to composer.json',
        "assert json.loads(read('composer.json')) == "
        "json.loads(before['composer.json']) | {'license': 'MIT'}",
        {"composer.json": '{\n  "name": "acme/blog",\n  "type": "project"\n}\n'},
        solution=[Edit("composer.json", '"project"', '"project",\n  "license": "MIT"')],
    ),
    Job(
        "toml_value",
        "bump the version in Cargo.toml to 0.9.0",
        "assert read('Cargo.toml') == before['Cargo.toml'].replace('0.8.4', '0.9.0')",
        {
            "Cargo.toml": '[package]\nname = "grid"\nversion = "0.8.4"\n\n'
            '[dependencies]\nserde = "1.0"\n'
        },
        solution=[Edit("Cargo.toml", "0.8.4", "0.9.0")],
    ),
    Job(
        "typo",
        "There is a typo in docs/usage.md: 'definately'. Correct it.",
        "assert read('docs/usage.md') == before['docs/usage.md'].replace('nately', 'nitely')",
        {"docs/usage.md": "# Usage\n\nYou definately need a key:\n\n```sh\ntool --key K\n```\n"},
        solution=[Edit("docs/usage.md", "nately", "nitely")],
    ),
    Job(
        "append_line",
        "Add coverage/ to .gitignore",
        "assert sorted(read('.gitignore').split()) == ['*.log', 'coverage/', 'dist/']",
        {".gitignore": "*.log\ndist/\n"},
        solution=[Edit(".gitignore", "dist/\n", "dist/\ncoverage/\n")],
    ),
    Job(
        "add_function",
        "In stats.py, add a function spread(values) that returns the largest minus the smallest",
        "from stats import *; assert (spread([4, 9, 5]), mean([1, 3])) == (5, 2)",
        {"stats.py": "def mean(values):\n    return sum(values) / len(values)\n"},
        solution=[
            Edit("stats.py", "def mean", "def spread(v):\n    return max(v) - min(v)\n\n\ndef mean")
        ],
    ),
    Job(
        "add_method",
        "Give the Stack class a method peek() that returns the top item",
        "from stack import Stack; s = Stack(); s.push(1); s.push(2); "
        "assert (s.peek(), s.peek()) == (2, 2)",
        {
            "stack.py": "class Stack:\n    def __init__(self):\n        self.items = []\n\n"
            "    def push(self, item):\n        self.items.append(item)\n"
        },
        solution=[
            Edit(
                "stack.py",
                "(item)\n",
                "(item)\n\n    def peek(self):\n        return self.items[-1]\n",
            )
        ],
    ),
    Job(
        "remove_function",
        "Delete the unused function legacy_price from prices.py",
        "import prices; assert not hasattr(prices, 'legacy_price') and prices.price(2) == 6",
        {
            "prices.py": "def legacy_price(n):\n    return n * 4\n\n\n"
            "def price(n):\n    return n * 3\n"
        },
        solution=[Edit("prices.py", "def legacy_price(n):\n    return n * 4\n\n\n", "")],
    ),
    Job(
        "named_bug",
        "is_adult in people.py should be true for someone who is exactly 18. Fix that.",
        "from people import *; assert is_adult(18) and not is_adult(17) and initial('Al') == 'A'",
        {
            "people.py": "def initial(name):\n    return name[0]\n\n\n"
            "def is_adult(age):\n    return age > 18\n"
        },
        solution=[Edit("people.py", ">", ">=")],
    ),
    Job(
        "vague_bug",
        "smallest() returns the wrong value, please fix",
        "from lists import *; assert smallest([3, 1, 2]) == 1 and last([1, 2]) == 2",
        {
            "lists.py": "def smallest(items):\n    return sorted(items)[-1]\n\n\n"
            "def last(items):\n    return items[-1]\n",
            "words.py": "def count(text):\n    return len(text.split())\n",
        },
        solution=[Edit("lists.py", "sorted(items)[-1]", "min(items)")],
    ),
    Job(
        "long_module",
        "kilometres_to_metres in units.py divides, but it should multiply. Fix it.",
        "assert read('units.py') == before['units.py'].replace('/ 1000', '* 1000', 1)",
        {"units.py": LONG_MODULE},
        solution=[Edit("units.py", "/ 1000\n\n", "* 1000\n\n")],
    ),
    Job(
        "syntax_error",
        "tally.py crashes when I run it. Fix it.",
        "assert sh('python3 tally.py').strip() == '6'",
        {"tally.py": "total = 0\nfor n in [1, 2, 3]\n    total += n\nprint(total)\n"},
        solution=[Edit("tally.py", "3]", "3]:")],
    ),
    Job(
        "failing_test",
        "Make test_money.py pass without changing it",
        "from money import *; assert with_tip(50, 5) == 55; "
        "assert read('test_money.py') == before['test_money.py']",
        {
            "money.py": "def with_tip(bill, tip):\n    return bill - tip\n",
            "test_money.py": "from money import with_tip\n\nassert with_tip(20, 3) == 23\n",
        },
        solution=[Edit("money.py", "-", "+")],
    ),
    Job(
        "rename",
        "Rename fetch_user to load_user everywhere",
        "assert sh('python3 app.py').strip() == 'user 7'; "
        "assert 'fetch_user' not in read('app.py') + read('store.py')",
        {
            "store.py": "def fetch_user(number):\n    return f'user {number}'\n",
            "app.py": "import store\n\nprint(store.fetch_user(7))\n",
        },
        solution=[Edit(path, "fetch_user", "load_user") for path in ("store.py", "app.py")],
    ),
    Job(
        "two_files",
        "Change the region to eu-west in staging.ini and production.ini",
        "assert all(read(name) == text.replace('us-east', 'eu-west') "
        "for name, text in before.items())",
        {
            "staging.ini": "[cloud]\nregion = us-east\nnodes = 1\n",
            "production.ini": "[cloud]\nregion = us-east\nnodes = 6\n",
        },
        solution=[Edit(path, "us-east", "eu-west") for path in ("staging.ini", "production.ini")],
    ),
    Job(
        "change_then_run",
        "Set SIDE to 12 in cube.py, then run it and tell me the volume",
        "assert 'SIDE = 12' in read('cube.py') and '1728' in answer.replace(',', '')",
        {"cube.py": "SIDE = 3\nprint('volume', SIDE**3)\n"},
        solution=[Edit("cube.py", "= 3", "= 12")],
        answer="It is 1728.",
    ),
    Job(
        "look_up",
        "How long do sessions last before they expire?",
        "assert '45' in answer and all(read(name) == text for name, text in before.items())",
        {
            "web/session.js": "const EXPIRE_AFTER_MINUTES = 45;\n",
            "web/routes.js": "const routes = ['/', '/about'];\n",
            "web/theme.css": "body { margin: 12px; }\n",
            "README.md": "# Web\n",
        },
        answer="45 minutes.",
    ),
    Job(
        "find_definition",
        "Which file defines parse_date?",
        "assert 'timing.py' in answer",
        {
            "src/timing.py": "def parse_date(text):\n    return text.split('-')\n",
            "src/cli.py": "from timing import parse_date\n\nprint(parse_date('1-2'))\n",
        },
        answer="src/timing.py",
    ),
    Job(
        "run_script",
        "What does checksum.sh print? Run it.",
        "assert '83810205' in answer.replace(',', '')",
        {"checksum.sh": 'echo "sum $((12345 * 6789))"\n'},
        answer="sum 83810205",
    ),
    Job(
        "move_file",
        "Rename notes.txt to notes.md",
        "assert read('notes.md') == before['notes.txt'] and not os.path.exists('notes.txt')",
        {"notes.txt": "Call the bank.\n"},
        solution=[Write("notes.txt", None), Write("notes.md", "Call the bank.\n")],
    ),
]
