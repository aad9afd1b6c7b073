from edgeadapt.cli.app import main

main()
