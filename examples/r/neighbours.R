# Each miRNA takes the diseases of the miRNAs that resemble it.
arguments <- commandArgs(trailingOnly = TRUE)
data_directory <- arguments[1]
power <- as.numeric(arguments[3])

read_matrix <- function(name) {
  path <- file.path(data_directory, paste0(name, ".csv"))
  as.matrix(read.csv(path, header = FALSE, colClasses = "numeric"))
}

is_available <- read_matrix("mirna_similarity_mask") > 0
similarity <- ifelse(is_available, read_matrix("mirna_similarity"), read_matrix("mirna_kernel"))
scores <- similarity^power %*% read_matrix("associations")

write.table(scores, arguments[2], sep = ",", row.names = FALSE, col.names = FALSE)
