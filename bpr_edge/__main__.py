from bpr_edge.cli import main

main(prog_name="bpr-edge")
