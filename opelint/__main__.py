from opelint.cli import main

main()
