sleep 0.1
awk '{printf "y = %.12f\n", 2 * $3}' input.txt > output.txt
