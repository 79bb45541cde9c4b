"""Cells that say why a row has no label. They are written like a spreadsheet's error cells, and count as such."""

TIE, REJECTED, IGNORED, TOTAL = "#TIE!", "#REJECTED!", "#IGNORED!", "#TOTAL!"
REASONS = {
    TIE: "on which the annotators are tied",
    REJECTED: "whose label was rejected",
    IGNORED: "that the annotator ignored",
    TOTAL: "with a total of the other rows",
}
