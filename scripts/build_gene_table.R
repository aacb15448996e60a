# Rebuilds pyaml_states/pp/human_genes.tsv.xz. Run from the repository's root:
#   apt-get install r-bioc-org.hs.eg.db r-bioc-genelendatabase
#   Rscript scripts/build_gene_table.R
suppressMessages(library(org.Hs.eg.db))
data(hg19.refGene.LENGTH, hg19.ensGene.LENGTH, package = "geneLenDataBase")

symbols <- toTable(org.Hs.egSYMBOL)
types <- toTable(org.Hs.egGENETYPE)
genes <- data.frame(symbol = symbols$symbol, entrez = symbols$gene_id)
genes$type <- types$gene_type[match(genes$entrez, types$gene_id)]
genes <- genes[genes$type != "biological-region", ]

# Where two genes claim one symbol or Ensembl ID, it goes to the protein-coding one, then to the older.
genes <- genes[order(genes$type != "protein-coding", as.numeric(genes$entrez)), ]
genes <- genes[!duplicated(genes$symbol), ]
ensembl <- toTable(org.Hs.egENSEMBL)
ensembl <- ensembl[order(match(ensembl$gene_id, genes$entrez), na.last = NA), ]
ensembl <- ensembl[!duplicated(ensembl$ensembl_id), ]

# An alias is kept only if it can mean one gene alone.
aliases <- toTable(org.Hs.egALIAS2EG)
aliases <- aliases[aliases$gene_id %in% genes$entrez & !aliases$alias_symbol %in% genes$symbol, ]
aliases <- aliases[!aliases$alias_symbol %in% aliases$alias_symbol[duplicated(aliases$alias_symbol)], ]
# Protein nicknames such as "p2", and mouse spellings, would catch names that are not genes at all.
aliases <- aliases[grepl("^[A-Z][A-Z0-9._@-]{2,}$", sub("orf", "", aliases$alias_symbol), perl = TRUE), ]

per_gene <- function(values, ids, summary, ...) unname(tapply(values, ids, summary, ...)[genes$entrez])
genes$ensembl <- per_gene(ensembl$ensembl_id, ensembl$gene_id, paste, collapse = "|")
genes$aliases <- per_gene(aliases$alias_symbol, aliases$gene_id, paste, collapse = "|")

# RefSeq's transcripts are the curated ones; Ensembl's fill the gaps.
refseq <- per_gene(hg19.refGene.LENGTH$Length, as.character(hg19.refGene.LENGTH$Gene), median)
owner <- ensembl$gene_id[match(hg19.ensGene.LENGTH$Gene, ensembl$ensembl_id)]
genes$length <- round(ifelse(is.na(refseq), per_gene(hg19.ensGene.LENGTH$Length, owner, median), refseq))

anonymous <- grepl("^LOC[0-9]+$", genes$symbol) & is.na(genes$ensembl) & is.na(genes$length)
genes <- genes[!anonymous, c("symbol", "entrez", "ensembl", "aliases", "length")]
out <- xzfile("pyaml_states/pp/human_genes.tsv.xz", "w", compression = 9)
write.table(genes[order(genes$symbol, method = "radix"), ], out, sep = "\t", quote = FALSE, row.names = FALSE, na = "")
close(out)
