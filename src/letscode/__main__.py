from letscode.cli.main import main

main()
