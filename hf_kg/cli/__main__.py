from hf_kg.cli import main

main()
