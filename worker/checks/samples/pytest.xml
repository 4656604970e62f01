<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="2" failures="3" skipped="1" tests="9" time="0.277" timestamp="2027-01-05T17:47:15.863135+00:00" hostname=""><testcase classname="" name="tests.test_absent" file="tests/test_absent.py" time="0.000"><error message="collection failure">ImportError while importing test module '/workspace/tests/test_absent.py'.
Hint: make sure your test modules/packages have valid Python names.
Traceback:
/usr/lib/python3.11/importlib/__init__.py:126: in import_module
    return _bootstrap._gcd_import(name[level:], package, level)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
tests/test_absent.py:1: in &lt;module&gt;
    import absent.part
E   ModuleNotFoundError: No module named 'absent'</error></testcase><testcase classname="" name="tests.test_syntax" file="tests/test_syntax.py" time="0.000"><error message="collection failure">../venv/lib/python3.11/site-packages/_pytest/python.py:528: in importtestmodule
    mod = import_path(
../venv/lib/python3.11/site-packages/_pytest/pathlib.py:640: in import_path
    importlib.import_module(module_name)
/usr/lib/python3.11/importlib/__init__.py:126: in import_module
    return _bootstrap._gcd_import(name[level:], package, level)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
&lt;frozen importlib._bootstrap&gt;:1204: in _gcd_import
    ???
&lt;frozen importlib._bootstrap&gt;:1176: in _find_and_load
    ???
&lt;frozen importlib._bootstrap&gt;:1147: in _find_and_load_unlocked
    ???
&lt;frozen importlib._bootstrap&gt;:690: in _load_unlocked
    ???
../venv/lib/python3.11/site-packages/_pytest/assertion/rewrite.py:185: in exec_module
    exec(co, module.__dict__)
tests/test_syntax.py:1: in &lt;module&gt;
    import bad
E     File "/workspace/bad.py", line 1
E       def f(:
E             ^
E   SyntaxError: invalid syntax</error></testcase><testcase classname="tests.test_mixed.Mixed" name="test_fails" file="tests/test_mixed.py" line="8" time="0.001"><failure message="AssertionError: 1 != 2">tests/test_mixed.py:10: in test_fails
    self.assertEqual(1, 2)
E   AssertionError: 1 != 2</failure></testcase><testcase classname="tests.test_mixed.Mixed" name="test_parts" file="tests/test_mixed.py" line="18" time="0.003"><failure message="AssertionError: 2 != 1">tests/test_mixed.py:22: in test_parts
    self.assertEqual(n, 1)
E   AssertionError: 2 != 1</failure></testcase><testcase classname="tests.test_mixed.Mixed" name="test_passes" file="tests/test_mixed.py" line="4" time="0.001" /><testcase classname="tests.test_mixed.Mixed" name="test_raises" file="tests/test_mixed.py" line="11" time="0.000"><failure message="KeyError: '&lt;k&gt;'">tests/test_mixed.py:13: in test_raises
    raise KeyError("&lt;k&gt;")
E   KeyError: '&lt;k&gt;'</failure></testcase><testcase classname="tests.test_mixed.Mixed" name="test_skipped" file="tests/test_mixed.py" line="14" time="0.001"><skipped type="pytest.skip" message="later">/workspace/tests/test_mixed.py:15: later</skipped></testcase></testsuite></testsuites>