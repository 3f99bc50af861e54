# Turns words of the form "flags: FLAG... files: FILE..." into a JSON compilation database, for the folder
# TOP and the compiler CC, whose own headers are in HEADERS. A file gets the first flags that it is listed with.

function quoted(text,    i, letter, result) {
	for (i = 1; i <= length(text); i++) {
		letter = substr(text, i, 1)
		result = result (letter == "\\" || letter == "\"" ? "\\" : "") letter
	}
	return "\"" result "\""
}

BEGIN {
	directory = quoted(ENVIRON["TOP"])
	start = quoted(ENVIRON["CC"]) ", \"-idirafter\", " quoted(ENVIRON["HEADERS"])
	printf "["
}

{
	for (i = 1; i <= NF; i++) {
		if ($i == "flags:")
			arguments = start
		if ($i ~ /^(flags|files):$/)
			part = $i
		else if (part == "flags:")
			arguments = arguments ", " quoted($i)
		else if (part == "files:" && !listed[$i]++)
			printf "%s\n{\"directory\": %s, \"file\": %s, \"arguments\": [%s, %s\"-c\", %s]}", entries++ ? "," : "",
				directory, quoted($i), arguments, $i ~ /\.h$/ ? "\"-xc-header\", " : "", quoted($i)
	}
}

END { print "\n]" }
