from shadeline.cli import main

main()
