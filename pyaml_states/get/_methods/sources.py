"""The sources that the sentences cite. A test keeps them equal to the manual's bibliography."""

# The journal and the DOI, if there is one.
SOURCES = {
    "Barbie et al. 2009": ("Nature", "10.1038/nature08460"),
    "Benjamini and Hochberg 1995": ("J R Stat Soc B", "10.1111/j.2517-6161.1995.tb02031.x"),
    "Blanche et al. 2013": ("Stat Med", "10.1002/sim.5958"),
    "Bolouri et al. 2018": ("Nat Med", "10.1038/nm.4439"),
    "Bottomly et al. 2022": ("Cancer Cell", ""),
    "Cancer Genome Atlas 2013": ("N Engl J Med", "10.1056/NEJMoa1301689"),
    "Cox 1972": ("J R Stat Soc B", "10.1111/j.2517-6161.1972.tb00899.x"),
    "Docking et al. 2021": ("Nat Commun", "10.1038/s41467-021-22625-y"),
    "Elsayed et al. 2020": ("Leukemia", "10.1038/s41375-019-0604-8"),
    "Fine and Gray 1999": ("J Am Stat Assoc", "10.1080/01621459.1999.10474144"),
    "Gao et al. 2017": ("NeurIPS", "10.48550/arXiv.1709.06212"),
    "Graf et al. 1999": ("Stat Med", "10.1002/(SICI)1097-0258(19990915/30)18:17/18<2529::AID-SIM274>3.0.CO;2-5"),
    "Grambsch and Therneau 1994": ("Biometrika", "10.1093/biomet/81.3.515"),
    "Gray 1988": ("Ann Stat", "10.1214/aos/1176350951"),
    "Han et al. 2024": ("Front Cell Dev Biol", "10.3389/fcell.2024.1345660"),
    "Harrell et al. 1996": ("Stat Med", "10.1002/(SICI)1097-0258(19960229)15:4<361::AID-SIM168>3.0.CO;2-4"),
    "Holm 1979": ("Scand J Stat", ""),
    "Hänzelmann et al. 2013": ("BMC Bioinformatics", "10.1186/1471-2105-14-7"),
    "Kaplan and Meier 1958": ("J Am Stat Assoc", "10.1080/01621459.1958.10501452"),
    "Kaufman and Rousseeuw 1990": ("Finding Groups in Data", "10.1002/9780470316801"),
    "Lausen and Schumacher 1992": ("Biometrics", "10.2307/2532740"),
    "Liberzon et al. 2011": ("Bioinformatics", "10.1093/bioinformatics/btr260"),
    "Liberzon et al. 2015": ("Cell Syst", "10.1016/j.cels.2015.12.004"),
    "Mantel 1966": ("Cancer Chemother Rep", ""),
    "Newman et al. 2015": ("Nat Methods", "10.1038/nmeth.3337"),
    "Newman et al. 2019": ("Nat Biotechnol", "10.1038/s41587-019-0114-2"),
    "Ng et al. 2016": ("Nature", "10.1038/nature20598"),
    "Rahmani et al. 2019": ("Nat Commun", "10.1038/s41467-019-11052-9"),
    "Ritchie et al. 2015": ("Nucleic Acids Res", "10.1093/nar/gkv007"),
    "Robinson et al. 2010": ("Bioinformatics", "10.1093/bioinformatics/btp616"),
    "Rockne et al. 2020": ("Cancer Res", "10.1158/0008-5472.CAN-20-0354"),
    "Simon et al. 2011": ("J Stat Softw", "10.18637/jss.v039.i05"),
    "Tripathi and Deem 2015": ("Phys Biol", "10.1088/1478-3975/12/1/016016"),
    "Troyanskaya et al. 2001": ("Bioinformatics", "10.1093/bioinformatics/17.6.520"),
    "Uechi et al. 2024": ("npj Syst Biol Appl", "10.1038/s41540-024-00352-6"),
    "Uno et al. 2007": ("J Am Stat Assoc", "10.1198/016214507000000149"),
    "van Galen et al. 2019": ("Cell", "10.1016/j.cell.2019.01.031"),
    "Wang et al. 2021": ("Genome Res", "10.1101/gr.268722.120"),
    "Wilcoxon 1945": ("Biometrics Bull", "10.2307/3001968"),
    "Yang et al. 2012": ("PLoS Comput Biol", "10.1371/journal.pcbi.1002350"),
    "Yang et al. 2015": ("BMC Bioinformatics", "10.1186/s12859-015-0510-7"),
    "Yu et al. 2010": ("Bioinformatics", "10.1093/bioinformatics/btq064"),
    "Zeng et al. 2022": ("Nat Med", "10.1038/s41591-022-01819-x"),
}


def cited_in(text: str) -> list[str]:
    """A reference for each source that the text names, in alphabetical order."""
    references = []
    for name in sorted(SOURCES, key=str.casefold):
        if name in text:
            journal, doi = SOURCES[name]
            references.append(f"{name}. {journal}." + (f" doi:{doi}" if doi else ""))
    return references
