from metrale_load.cli import main

main()
