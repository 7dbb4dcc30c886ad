from hillclimb.cli import main

main()
