#!/bin/bash
page=$(python3 -c 'import urllib.request as u; print(u.urlopen("http://127.0.0.1:8123").read().decode())')
if [ "$page" = hello ]; then echo 1; else echo 0; fi >/logs/verifier/reward.txt
