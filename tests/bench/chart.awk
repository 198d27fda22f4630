# Draws the benchmark's ratios as SVG: one bar for each row and target, from 1x to the ratio of our
# slowest contender there, with a tick at the target.
#     awk [-v rows=REGEX] -f chart.awk bench.csv > chart.svg

function escaped(text) {
    gsub(/&/, "\\&amp;", text)
    gsub(/</, "\\&lt;", text)
    return text
}

function x_of(ratio) {
    if (ratio < lowest) ratio = lowest
    return LEFT + PLOT * log(ratio / lowest) / log(highest / lowest)
}

function label(x, y, anchor, text) {
    printf "<text x=\"%.1f\" y=\"%d\" text-anchor=\"%s\">%s</text>\n", x, y, anchor, escaped(text)
}

function upright(x, top, bottom, colour, width) {
    printf "<path d=\"M%.1f %dV%d\" stroke=\"%s\" stroke-width=\"%d\"/>\n", x, top, bottom, colour, width
}

function widen_axis(ratio) {
    while (ratio > highest) highest *= 2
    while (ratio < lowest && lowest > 1 / 64) lowest /= 2
}

BEGIN {
    FS = ","
    LEFT = 330; PLOT = 400; RIGHT = 230; TOP = 56; STEP = 20
    lowest = 0.5; highest = 2
}

NR == 1 {
    for (i = 1; i <= NF; i++) column[$i] = i
    next
}

# The file is sorted worst first, so the first line of each kind is our slowest contender.
"ratio" in column && $column["row"] ~ rows {
    key = $column["row"] " (" $column["unit"] ") vs " $column["against"]
    if (key in seen) next
    seen[key]
    name[++count] = key
    ratio[count] = $column["ratio"] + 0
    target[count] = $column["target"] + 0
    met[count] = $column["verdict"] == "met"
    rival[count] = $column["best"]
    widen_axis(ratio[count])
    widen_axis(target[count])
}

END {
    if (!count) {
        print "chart: no ratios to draw" > "/dev/stderr"
        exit 1
    }
    width = LEFT + PLOT + RIGHT
    bottom = TOP + count * STEP
    printf "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 %d %d\"", width, bottom + 12
    print " font-family=\"sans-serif\" font-size=\"12\">"
    print "<rect width=\"100%\" height=\"100%\" fill=\"white\"/>"
    label(width / 2, 20, "middle", "Speed relative to the best rival: further right is better, and a black tick is the target")
    for (grid = lowest; grid <= highest; grid *= 2) {
        upright(x_of(grid), TOP - 6, bottom, grid == 1 ? "#666" : "#ddd", 1)
        label(x_of(grid), TOP - 12, "middle", sprintf("%.3gx", grid))
    }
    for (i = 1; i <= count; i++) {
        y = TOP + (i - 1) * STEP
        from = x_of(ratio[i] < 1 ? ratio[i] : 1)
        to = x_of(ratio[i] < 1 ? 1 : ratio[i])
        printf "<rect x=\"%.1f\" y=\"%d\" width=\"%.1f\" height=\"12\" fill=\"%s\"/>\n",
            from, y + 3, to - from + 1, met[i] ? "#0072b2" : "#d55e00"
        upright(x_of(target[i]), y + 1, y + 17, "black", 2)
        label(LEFT - 10, y + 13, "end", name[i])
        label(LEFT + PLOT + 10, y + 13, "start", sprintf("%.2fx %s%s", ratio[i], rival[i], met[i] ? "" : ", missed"))
    }
    print "</svg>"
}
