from fairreport.cli import main

main()
