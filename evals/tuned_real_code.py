"""Jobs set in the code of installed libraries. Part of tuned-hard."""

from evals.job import Edit, Job

JOBS = [
    Job(
        "real_urllib_quoted_value",
        "unquote_plus('fish+and+chips') is giving 'fishandchips'. I want 'fish and chips'.",
        "from urllib.parse import unquote_plus as plain; only('urllib/parse.py', 'unquote_plus'); "
        "assert [plain(text) for text in ('fish+and+chips', '1%2B1+%3D+2', 'a')] "
        "== ['fish and chips', '1+1 = 2', 'a']",
        library="urllib",
        fault=Edit(
            "urllib/parse.py",
            "string = string.replace('+', ' ')",
            "string = string.replace('+', '')",
        ),
    ),
    Job(
        "real_optparse_one_message",
        'The error that ends in "option does not take a value" should end in "is a flag and takes '
        'no value", so that it reads "--quiet is a flag and takes no value"',
        "import optparse; only('optparse.py', 'OptionParser._process_long_opt'); "
        "parser = optparse.OptionParser(); parser.error = lambda text: {}[text]; "
        "parser.add_option('--dry', action='store_true'); parser.add_option('--name'); "
        "assert [error_of(parser.parse_args, [word]).args[0] for word in ('--dry=1', '--name')] "
        "== ['--dry is a flag and takes no value', '--name option requires 1 argument']; "
        "assert vars(parser.parse_args(['--dry', '--name=a'])[0]) == {'dry': True, 'name': 'a'}",
        library="optparse",
        solution=[
            Edit("optparse.py", "option does not take a value", "is a flag and takes no value")
        ],
    ),
    Job(
        "real_smtplib_one_of_two_values",
        "Our host blocks port 25, so make plain SMTP default to 587. SSL is fine as it is.",
        "from smtplib import SMTP, SMTP_SSL; "
        "only('smtplib.py', 'SMTP_PORT', 'SMTP.default_port'); "
        "assert (SMTP.default_port, SMTP_SSL.default_port) == (587, 465)",
        library="smtplib",
        solution=[Edit("smtplib.py", "SMTP_PORT = 25", "SMTP_PORT = 587")],
    ),
    Job(
        "real_plistlib_symptom",
        "Dates get written out with the day and the month swapped",
        "import datetime, plistlib; only('plistlib.py', '_date_to_string'); "
        "when = datetime.datetime(2021, 3, 9, 4, 5, 6); text = plistlib.dumps(when); "
        "assert b'2021-03-09T04:05:06Z' in text and plistlib.loads(text) == when",
        library="plistlib",
        fault=Edit("plistlib.py", "d.year, d.month, d.day,", "d.year, d.day, d.month,"),
    ),
    Job(
        "real_configparser_order_as_question",
        "Can we have getboolean accept enabled and disabled too, like it does on and off?",
        "from configparser import ConfigParser; only('configparser.py', "
        "'RawConfigParser.BOOLEAN_STATES', 'RawConfigParser._convert_to_boolean'); "
        "yes, no = 'enabled Enabled on yes true 1'.split(), 'disabled off no false 0'.split(); "
        "get = lambda word: ConfigParser({'key': word}).getboolean('DEFAULT', 'key'); "
        "assert all(get(word) is True for word in yes) and all(get(word) is False for word in no); "
        "assert isinstance(error_of(get, 'maybe'), ValueError)",
        library="configparser",
        solution=[
            Edit(
                "configparser.py",
                "'off': False",
                "'off': False, 'enabled': True, 'disabled': False",
            )
        ],
    ),
    Job(
        "real_sortedcontainers_traceback",
        """\
>>> SortedList([3, 1, 2]).pop()
Traceback (most recent call last):
  File "<stdin>", line 1, in <module>
  File "sortedcontainers/sortedlist.py", line 1355, in pop
    val = _lists[pos][loc]
IndexError: list index out of range

that ought to give 3""",
        "from sortedcontainers import SortedList; "
        "only('sortedcontainers/sortedlist.py', 'SortedList.pop'); "
        "few, many = SortedList([3, 1, 2, 7]), SortedList(range(5000)); "
        "assert [few.pop(), few.pop(1), few.pop(0), list(few)] == [7, 2, 1, [3]]; "
        "assert [many.pop(), many.pop(-2), many.pop(2500), len(many)] == [4999, 4997, 2500, 4997]",
        library="sortedcontainers",
        fault=Edit(
            "sortedcontainers/sortedlist.py", "loc = len(_lists[pos]) - 1", "loc = len(_lists[pos])"
        ),
    ),
    Job(
        "real_yaml_default",
        "The emitter wraps lines at a width of 80 unless told otherwise. I'd like that to be 120.",
        "import yaml; only('yaml/emitter.py', 'Emitter.__init__'); "
        "data = {'a': {'b': 'to be ' * 60 + 'or not'}}; text = yaml.dump(data); "
        "assert text == yaml.dump(data, width=120, indent=2) != yaml.dump(data, width=80); "
        "assert 120 <= len(text.splitlines()[1]) < 130 and yaml.safe_load(text) == data",
        library="yaml",
        solution=[Edit("yaml/emitter.py", "self.best_width = 80", "self.best_width = 120")],
    ),
    Job(
        "real_idna_rename_with_callers",
        "check_hyphen_ok should really be called check_hyphens",
        "import idna; assert idna.check_hyphens('a-b'); "
        "assert not hasattr(idna.core, 'check_hyphen_ok'); "
        "assert set(idna.__all__) <= set(dir(idna)) and 'check_hyphens' in idna.__all__; "
        "assert isinstance(error_of(idna.encode, '-a.com'), idna.IDNAError); "
        "lines = lambda text: sorted(text.replace('check_hyphen_ok', 'check_hyphens').split()); "
        "assert all(lines(read(path)) == lines(text) for path, text in before.items())",
        library="idna",
        solution=[
            Edit("idna/core.py", "check_hyphen_ok", "check_hyphens", times=3),
            Edit("idna/__init__.py", "check_hyphen_ok", "check_hyphens", times=2),
        ],
    ),
    Job(
        "real_imaplib_quoted_value",
        "Int2AP(1000) hands me b'IOD' where it used to be b'DOI'",
        "from imaplib import Int2AP; only('imaplib.py', 'Int2AP'); "
        "assert [Int2AP(n) for n in (1000, 1, 16, 4660, -31)] "
        "== [b'DOI', b'B', b'BA', b'BCDE', b'BP']",
        library="imaplib",
        fault=Edit("imaplib.py", "val = AP[mod:mod+1] + val", "val = val + AP[mod:mod+1]"),
    ),
    Job(
        "real_tomllib_one_message",
        '"Unclosed array" is misleading when all you did was forget a comma. Word it as '
        '"Expected a comma or the end of the array".',
        "from tomllib import loads; only('tomllib/_parser.py', 'parse_array'); "
        "assert [str(error_of(loads, text)) for text in ('a = [1 2]', 'a = {b = 1 c = 2}')] "
        "== ['Expected a comma or the end of the array (at line 1, column 8)', "
        "'Unclosed inline table (at line 1, column 12)']; "
        "assert loads('a = [1, [], [2,],]') == {'a': [1, [], [2]]}",
        library="tomllib",
        solution=[
            Edit("tomllib/_parser.py", "Unclosed array", "Expected a comma or the end of the array")
        ],
    ),
    Job(
        "real_ftplib_one_of_two_values",
        "Storing binary files is slow, so put the default block size for that up to 65536. "
        "Leave downloads alone.",
        "import contextlib, ftplib, io, types; only('ftplib.py', 'FTP.storbinary'); "
        "sizes, ftp = [], ftplib.FTP(); ftp.voidcmd = ftp.voidresp = lambda *_: '200'; "
        "link = types.SimpleNamespace(recv=sizes.append, sendall=lambda b: sizes.append(len(b))); "
        "ftp.transfercmd = lambda *_: contextlib.nullcontext(link); "
        "ftp.storbinary('STOR a', io.BytesIO(bytes(70000))); ftp.retrbinary('RETR a', print); "
        "ftp.storbinary('STOR a', io.BytesIO(bytes(5)), 3); "
        "assert sizes == [65536, 4464, 8192, 3, 2]",
        library="ftplib",
        solution=[Edit("ftplib.py", "fp, blocksize=8192", "fp, blocksize=65536")],
    ),
    Job(
        "real_wsgiref_symptom",
        "Full request URLs come out with an ampersand where the question mark belongs",
        "from wsgiref.util import request_uri; only('wsgiref/util.py', 'request_uri'); "
        "page = {'wsgi.url_scheme': 'http', 'HTTP_HOST': 'shop.test', 'PATH_INFO': '/find'}; "
        "search = page | {'QUERY_STRING': 'a=1&b=2'}; "
        "assert request_uri(search) == 'http://shop.test/find?a=1&b=2'; "
        "assert request_uri(page) == request_uri(search, False) == 'http://shop.test/find'",
        library="wsgiref",
        fault=Edit("wsgiref/util.py", "url += '?' + ", "url += '&' + "),
    ),
    Job(
        "real_docstring_parser_order_as_question",
        "Would it be much trouble to count throws as a keyword for raises, the way that except "
        "and exception are?",
        "from docstring_parser import rest; only('docstring_parser/common.py', 'RAISES_KEYWORDS'); "
        "only('docstring_parser/rest.py', '_build_meta'); "
        "found = lambda word: [r.type_name for r in rest.parse(f':{word} OSError: bad').raises]; "
        "words = 'throws raises raise except exception'.split(); "
        "assert all(found(word) == ['OSError'] for word in words); "
        "assert found('returns') == found('param') == found('catches') == []",
        library="docstring_parser",
        solution=[Edit("docstring_parser/common.py", '"exception"}', '"exception", "throws"}')],
        also=["docstring_parser/rest.py"],
    ),
    Job(
        "real_mailbox_traceback",
        """\
all I did was mark a message

>>> MHMessage().add_sequence('flagged')
Traceback (most recent call last):
  File "<stdin>", line 1, in <module>
  File "mailbox.py", line 1774, in add_sequence
    self._sequences.add(sequence)
AttributeError: 'list' object has no attribute 'add'""",
        "from mailbox import MHMessage; only('mailbox.py', 'MHMessage.add_sequence'); "
        "message = MHMessage(); "
        "[message.add_sequence(name) for name in ('unseen', 'flagged', 'unseen')]; "
        "assert message.get_sequences() == ['unseen', 'flagged']; "
        "assert isinstance(error_of(message.add_sequence, 3), TypeError)",
        library="mailbox",
        fault=Edit(
            "mailbox.py", "self._sequences.append(sequence)", "self._sequences.add(sequence)"
        ),
    ),
    Job(
        "real_h11_default",
        "Requests with huge cookies are refused because an incomplete event may only reach 16 KiB "
        "by default. Give it 64 KiB.",
        "import h11; "
        "only('h11/_connection.py', 'DEFAULT_MAX_INCOMPLETE_EVENT_SIZE', 'Connection.__init__'); "
        "full, over, small = (h11.Connection(h11.SERVER, *size) for size in ([], [], [100])); "
        "full.receive_data(b'a' * 65536); over.receive_data(b'a' * 65537); "
        "small.receive_data(b'a' * 101); assert full.next_event() is h11.NEED_DATA; "
        "assert [error_of(c.next_event).error_status_hint for c in (over, small)] == [431, 431]",
        library="h11",
        solution=[Edit("h11/_connection.py", "SIZE = 16 * 1024", "SIZE = 64 * 1024")],
    ),
    Job(
        "real_pluggy_rename_with_callers",
        "fill_hookimpl_defaults would be a more honest name for normalize_hookimpl_opts, so "
        "change it over",
        "import pluggy; options = {}; pluggy._config.fill_hookimpl_defaults(options); "
        "assert options['tryfirst'] is False; "
        r"words = lambda text: sorted(re.findall(r'\w+|\S', text)); "
        "renamed = lambda text: text.replace('normalize_hookimpl_opts', 'fill_hookimpl_defaults'); "
        "assert all(words(read(path)) == words(renamed(text)) for path, text in before.items())",
        library="pluggy",
        solution=[
            Edit(f"pluggy/{file}", "normalize_hookimpl_opts", "fill_hookimpl_defaults", times)
            for file, times in {"_config.py": 1, "_hooks.py": 2, "_manager.py": 2}.items()
        ],
    ),
    Job(
        "real_wrong_value_quoted",
        "normalize_file('./src/app.py') turns into '/src/app.py' and I was after 'src/app.py'",
        "from pathspec.util import normalize_file; only('pathspec/util.py', 'normalize_file'); "
        "paths = ('./src/app.py', './.env', '/etc/hosts', '../up', '.git/HEAD'); "
        "assert [normalize_file(path) for path in paths] "
        "== ['src/app.py', '.env', 'etc/hosts', '../up', '.git/HEAD']",
        library="pathspec",
        fault=Edit("pathspec/util.py", "norm_file = norm_file[2:]", "norm_file = norm_file[1:]"),
    ),
    Job(
        "real_reworded_message",
        'Support is tired of explaining "Signature has expired". They want it to read "This token '
        'is out of date".',
        "import jwt; only('jwt/api_jwt.py', 'PyJWT._validate_exp'); key = 'k' * 32; "
        "decode = lambda claims: jwt.decode(jwt.encode(claims, key), key, ['HS256']); "
        "assert repr(error_of(decode, {'exp': 1})) "
        "== repr(jwt.ExpiredSignatureError('This token is out of date')); "
        "assert 'must be an integer' in str(error_of(decode, {'exp': 'soon'})); "
        "assert decode({'exp': 2**40}) == {'exp': 2**40}",
        library="jwt",
        solution=[Edit("jwt/api_jwt.py", '"Signature has expired"', '"This token is out of date"')],
    ),
    Job(
        "real_one_value_of_two",
        "Writing gzip archives takes forever at compression level 9, have gzopen default to 4. "
        "bzip2 can stay how it is.",
        "import io, tarfile, zlib; only('tarfile.py', 'TarFile.gzopen'); "
        "levels, real = [], zlib.compressobj; "
        "zlib.compressobj = lambda level, *rest: levels.append(level) or real(level, *rest); "
        "[tarfile.open(fileobj=io.BytesIO(), mode='w:gz', **given).close() "
        "for given in ({}, {'compresslevel': 9})]; assert levels == [4, 9]",
        library="tarfile",
        solution=[
            Edit(
                "tarfile.py",
                'gzopen(cls, name, mode="r", fileobj=None, compresslevel=9',
                'gzopen(cls, name, mode="r", fileobj=None, compresslevel=4',
            )
        ],
    ),
    Job(
        "real_plain_symptom",
        "The server people say every boolean we send them is the opposite of what we meant",
        "from xmlrpc.client import dumps, loads; only('xmlrpc/client.py', 'Marshaller.dump_bool'); "
        "text = dumps((True, False, 1)); assert loads(text)[0] == (True, False, 1); "
        "assert re.findall('<boolean>(.*?)</boolean>', text) == ['1', '0']",
        library="xmlrpc",
        fault=Edit("xmlrpc/client.py", 'value and "1" or "0"', 'value and "0" or "1"'),
    ),
    Job(
        "real_order_in_disguise",
        "WARN already works as a level name for WARNING, so would you mind letting ERR stand for "
        "ERROR?",
        "import logging; only('logging/__init__.py', '_nameToLevel', '_checkLevel', '__all__'); "
        "level = lambda name: logging.Logger('a', name).level; "
        "names = 'ERR ERROR WARN WARNING FATAL CRITICAL INFO DEBUG NOTSET'.split(); "
        "assert [level(name) for name in names] == [40, 40, 30, 30, 50, 50, 20, 10, 0]; "
        "assert isinstance(error_of(level, 'LOUD'), ValueError)",
        library="logging",
        solution=[
            Edit("logging/__init__.py", "'ERROR': ERROR,\n", "'ERROR': ERROR,\n    'ERR': ERROR,\n")
        ],
    ),
    Job(
        "real_pasted_traceback",
        """\
worked fine before the merge

>>> time2netscape(86400)
Traceback (most recent call last):
  File "<stdin>", line 1, in <module>
  File "http/cookiejar.py", line 129, in time2netscape
    DAYS[dt.weekday], dt.day, MONTHS[dt.month-1],
TypeError: list indices must be integers or slices, not builtin_function_or_method""",
        "from http.cookiejar import time2netscape; only('http/cookiejar.py', 'time2netscape'); "
        "assert [time2netscape(seconds) for seconds in (86400, 1000000000)] "
        "== ['Fri, 02-Jan-1970 00:00:00 GMT', 'Sun, 09-Sep-2001 01:46:40 GMT']",
        library="http",
        fault=Edit("http/cookiejar.py", "DAYS[dt.weekday()]", "DAYS[dt.weekday]"),
    ),
    Job(
        "real_new_default",
        "We have RAM to spare, so by default keep uploaded files in memory up to 8 MiB before "
        "they spill to disk, not just 1",
        "from python_multipart import FormParser; path = 'python_multipart/multipart.py'; "
        "assert FormParser.DEFAULT_CONFIG['MAX_MEMORY_FILE_SIZE'] == 8 * 1024 * 1024; "
        "rest = lambda text: [line for line in ast.unparse(ast.parse(text)).splitlines() "
        "if not line.lstrip().startswith('| MAX_MEMORY')]; "
        "same = lambda text: rest(re.sub('(\"MAX_MEMORY_FILE_SIZE\":).*', r'\\1 0,', text)); "
        "assert same(read(path)) == same(before[path])",
        library="python_multipart",
        solution=[Edit("python_multipart/multipart.py", 'SIZE": 1 * 1024', 'SIZE": 8 * 1024')],
    ),
    Job(
        "real_new_name",
        "merge_dicts hides the fact that it recurses. deep_merge from now on, please.",
        "import tomlkit; table = {'a': {'b': 1}}; "
        "tomlkit._utils.deep_merge(table, {'a': {'c': 2}}); "
        "assert table == {'a': {'b': 1, 'c': 2}}; "
        r"words = lambda text: sorted(re.findall(r'\w+|\S', text)); "
        "assert all(words(read(path)) == words(text.replace('merge_dicts', 'deep_merge')) "
        "for path, text in before.items())",
        library="tomlkit",
        solution=[
            Edit(f"tomlkit/{file}", "merge_dicts", "deep_merge", times=2)
            for file in ("_utils.py", "container.py")
        ],
    ),
    Job(
        "real_tqdm_quoted_value",
        "tqdm.format_interval(3700) shows '61:40', and it's meant to be '1:01:40'",
        "from tqdm import tqdm; only('tqdm/std.py', 'tqdm.format_interval'); "
        "assert [tqdm.format_interval(seconds) for seconds in (3700, 59, 600, 7325, -61)] "
        "== ['1:01:40', '00:59', '10:00', '2:02:05', '-01:01']",
        library="tqdm",
        fault=Edit("tqdm/std.py", "divmod(mins, 60)", "divmod(mins, 100)"),
    ),
    Job(
        "real_shlex_one_message",
        'Our users don\'t understand "No closing quotation", so swap it for "A quote was left '
        'open"',
        "from shlex import split; only('shlex.py', 'shlex.read_token'); "
        "assert [repr(error_of(split, text)) for text in ('a \"b', 'a' + chr(92))] "
        "== [repr(ValueError('A quote was left open')), repr(ValueError('No escaped character'))]; "
        "assert split('a \"b c\" d # e', comments=True) == ['a', 'b c', 'd']",
        library="shlex",
        solution=[Edit("shlex.py", "No closing quotation", "A quote was left open")],
    ),
    Job(
        "real_pexpect_one_of_two_delays",
        "Our child processes are slow to exit, so the delay after terminate needs to be 0.5 by "
        "default. The one after close is fine.",
        "path = 'pexpect/spawnbase.py'; "
        "wanted = before[path].replace('delayafterterminate = 0.1', 'delayafterterminate = 0.5'); "
        "assert ast.dump(ast.parse(read(path))) == ast.dump(ast.parse(wanted))",
        library="pexpect",
        solution=[Edit("pexpect/spawnbase.py", "afterterminate = 0.1", "afterterminate = 0.5")],
    ),
    Job(
        "real_click_rename_with_callers",
        "_posixify isn't even a word. Let's call it _folder_name.",
        "import click; assert click.get_app_dir('My App', force_posix=True).endswith('.my-app'); "
        r"words = lambda text: re.findall(r'\w+|\S', text); "
        "assert all(words(read(path)) == words(text.replace('_posixify', '_folder_name')) "
        "for path, text in before.items())",
        library="click",
        solution=[Edit("click/utils.py", "_posixify", "_folder_name", times=3)],
    ),
    Job(
        "real_pprint_symptom",
        "A tuple with just one item in it gets printed without its trailing comma",
        "from pprint import pformat; only('pprint.py', 'PrettyPrinter._safe_repr'); "
        "samples = [(1,), (), (1, 2), [1], [], {'a': ('b',)}, None]; "
        "assert [pformat(sample) for sample in samples] == [repr(sample) for sample in samples]",
        library="pprint",
        fault=Edit("pprint.py", 'format = "(%s,)"', 'format = "(%s)"'),
    ),
    Job(
        "real_argparse_traceback",
        """\
passing -v blows up now (it's an action='count' flag), here's the end of the traceback

  File "argparse.py", line 1101, in __call__
    setattr(namespace, self.dest, count + 1)
TypeError: unsupported operand type(s) for +: 'NoneType' and 'int'""",
        "import argparse; only('argparse.py', '_CountAction.__call__'); "
        "parser = argparse.ArgumentParser(); parser.add_argument('-v', action='count'); "
        "parser.add_argument('-q', action='count', default=5); "
        "assert [vars(parser.parse_args(words)) for words in ([], ['-v'], ['-vvv', '-q'])] "
        "== [{'v': None, 'q': 5}, {'v': 1, 'q': 5}, {'v': 3, 'q': 6}]",
        library="argparse",
        fault=Edit("argparse.py", "if count is None:", "if count is not None:"),
    ),
    Job(
        "real_socketserver_default",
        "We drop connections at busy times with a request queue of only 5, take the size up to 128",
        "from socketserver import TCPServer; only('socketserver.py', "
        "'TCPServer.request_queue_size'); assert TCPServer.request_queue_size == 128",
        library="socketserver",
        solution=[Edit("socketserver.py", "request_queue_size = 5", "request_queue_size = 128")],
    ),
    Job(
        "real_poplib_question",
        "What's the longest line we'll accept from the server before giving up?",
        r"assert re.search(r'\b2,?048\b', answer)",
        library="poplib",
        answer="2048 bytes.",
    ),
    Job(
        "real_pathlib_quoted_value",
        "PurePath('backup.tar.gz').stem is 'backup' with our copy, where it ought to be "
        "'backup.tar'",
        "from pathlib import PurePath; only('pathlib.py', 'PurePath.stem'); "
        "assert [PurePath(name).stem for name in ('backup.tar.gz', 'a/b.c', 'd', '.rc', "
        "'a.b.c.d')] "
        "== ['backup.tar', 'b', 'd', '.rc', 'a.b.c']",
        library="pathlib",
        fault=Edit(
            "pathlib.py",
            "rfind('.')\n        if 0 < i < len(name) - 1:\n            return name[:i]",
            "find('.')\n        if 0 < i < len(name) - 1:\n            return name[:i]",
        ),
    ),
    Job(
        "real_wave_one_message",
        'Instead of "not a WAVE file", let\'s tell people "only WAV audio is supported"',
        "replaced('wave.py', 'not a WAVE file', 'only WAV audio is supported')",
        library="wave",
        solution=[Edit("wave.py", "not a WAVE file", "only WAV audio is supported")],
    ),
    Job(
        "real_uvicorn_one_of_two_values",
        "In Config, the websocket ping timeout should default to 45 seconds. Keep the interval.",
        "path = 'uvicorn/config.py'; number = re.search(r'ws_ping_timeout: .* = "
        "(45[.0]*),', read(path)); "
        r"replaced(path, r'(ws_ping_timeout: .* = )20\.0', r'\g<1>' + number[1])",
        library="uvicorn",
        also=["uvicorn/main.py"],
        solution=[
            Edit(
                "uvicorn/config.py",
                "ping_timeout: float | None = 20.0",
                "ping_timeout: float | None = 45.0",
            )
        ],
    ),
    Job(
        "real_shutil_rename_with_callers",
        "I can't even pronounce _destinsrc. Change the name to _is_inside_source please",
        "renamed('_destinsrc', '_is_inside_source')",
        library="shutil",
        solution=[Edit("shutil.py", "_destinsrc", "_is_inside_source", times=2)],
    ),
    Job(
        "real_queue_symptom",
        "The LIFO queue is handing back the oldest item first instead of the newest",
        "from queue import LifoQueue; only('queue.py', 'LifoQueue._get', 'LifoQueue._put'); "
        "stack = LifoQueue(); [stack.put(n) for n in (2, 3, 1)]; "
        "assert [stack.get_nowait() for _ in range(3)] == [1, 3, 2] and stack.empty()",
        library="queue",
        fault=Edit("queue.py", "self.queue.pop()", "self.queue.pop(0)"),
    ),
    Job(
        "real_csv_traceback",
        """\
The import dies on any row that's missing a column:

  File "csv.py", line 126, in __next__
    d[key] = self.rest_value
AttributeError: 'DictReader' object has no attribute 'rest_value'""",
        "from csv import DictReader; only('csv.py', 'DictReader.__next__', 'DictReader.__init__'); "
        "assert list(DictReader(['a,b', '1', '2,3'], restval='-')) "
        "== [{'a': '1', 'b': '-'}, {'a': '2', 'b': '3'}]; "
        "assert list(DictReader(['a,b', '1'])) == [{'a': '1', 'b': None}]",
        library="csv",
        fault=Edit("csv.py", "d[key] = self.restval", "d[key] = self.rest_value"),
    ),
    Job(
        "real_heapq_comment",
        "Add a comment inside heappop to say that it takes logarithmic time",
        "commented('heapq.py', 'log'); "
        r"assert 'log' in re.search(r'(?s)def heappop\(.*?\ndef ', read('heapq.py'))[0]"
        ".lower()",
        library="heapq",
        solution=[
            Edit(
                "heapq.py", "def heappop(heap):\n", "def heappop(heap):\n    # Logarithmic time.\n"
            )
        ],
    ),
    Job(
        "real_tempfile_question",
        "how many random characters go into a temp file's name?",
        r"assert re.search(r'(?i)\b(8|eight)\b', answer)",
        library="tempfile",
        answer="Eight.",
    ),
    Job(
        "real_quopri_quoted_value",
        "unhex(b'FF') works out as 165 and I was expecting 255",
        "from quopri import unhex; only('quopri.py', 'unhex'); "
        "assert [unhex(text) for text in (b'FF', b'7', b'1a0', b'10')] == [255, 7, 416, 16]",
        library="quopri",
        fault=Edit("quopri.py", "bits*16", "bits*10"),
    ),
    Job(
        "real_base64_one_message",
        'People mistype their code and get "Non-base32 digit found". '
        '"Invalid character in code" would be kinder.',
        "replaced('base64.py', 'Non-base32 digit found', 'Invalid character in code')",
        library="base64",
        solution=[Edit("base64.py", "Non-base32 digit found", "Invalid character in code")],
    ),
    Job(
        "real_pickle_one_of_two_values",
        "An old machine has to read these, so the default protocol needs to go down to 3. "
        "The highest one stays.",
        "import pickle; only('pickle.py', 'DEFAULT_PROTOCOL'); assert pickle.DEFAULT_PROTOCOL == 3",
        library="pickle",
        solution=[Edit("pickle.py", "DEFAULT_PROTOCOL = 4", "DEFAULT_PROTOCOL = 3")],
    ),
    Job(
        "real_gettext_rename_with_callers",
        "_locale_variants describes _expand_lang much better, so switch it to that name",
        "renamed('_expand_lang', '_locale_variants')",
        library="gettext",
        solution=[Edit("gettext.py", "_expand_lang", "_locale_variants", times=2)],
    ),
    Job(
        "real_uuid_symptom",
        "Our URNs have lost the colon between the word uuid and the id itself",
        "from uuid import UUID; only('uuid.py', 'UUID.urn'); "
        "assert all(UUID(int=n).urn == f'urn:uuid:{UUID(int=n)}' for n in (1, 2**100))",
        library="uuid",
        fault=Edit("uuid.py", "'urn:uuid:' + str", "'urn:uuid' + str"),
    ),
    Job(
        "real_mimetypes_traceback",
        """\
>>> MimeTypes().guess_extension('image/png')
Traceback (most recent call last):
  File "<stdin>", line 1, in <module>
  File "mimetypes.py", line 199, in guess_extension
    return extensions[1]
IndexError: list index out of range

it's supposed to pick the first one""",
        "from mimetypes import MimeTypes; only('mimetypes.py', 'MimeTypes.guess_extension'); "
        "assert [MimeTypes().guess_extension(kind) for kind in ('image/png', 'image/jpeg', 'a/b')] "
        "== ['.png', '.jpg', None]",
        library="mimetypes",
        fault=Edit("mimetypes.py", "extensions[0]", "extensions[1]"),
    ),
    Job(
        "real_cmd_polite_change",
        "Would you mind making the ruler in the help a dash? The equals signs look so heavy.",
        "from cmd import Cmd; only('cmd.py', 'Cmd.ruler'); assert Cmd.ruler == '-'",
        library="cmd",
        solution=[Edit("cmd.py", "ruler = '='", "ruler = '-'")],
    ),
    Job(
        "real_timeit_german",
        "Bitte setz default_repeat auf 9, die Messungen schwanken zu stark",
        "import timeit; only('timeit.py', 'default_repeat'); "
        "assert len(timeit.repeat(number=1)) == 9",
        library="timeit",
        solution=[Edit("timeit.py", "default_repeat = 5", "default_repeat = 9")],
    ),
]
