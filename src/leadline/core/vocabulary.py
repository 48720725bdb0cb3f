"""Words that English questions use for their own ends, and that some stored value spells too."""

ASKING = frozenset(
    """also among avg been between both calculate can compare compute could describe
    determine display either ever every get got had hello her hi him his identify include
    including indicate into its just kindly let max maximum mean median mention might min
    minimum must need neither only our please provide say shall she should so some sum tell
    thank thanks them then these they this those until want whether while why will within
    without would you your""".split()  # noqa: SIM905
)
"""They phrase a request or name a calculation, so they hardly ever mean a value."""

EVERYDAY = frozenset(
    """above after again ago amount back bad before began begin below best better big bigger
    biggest born bottom bought buy call called came change cheap cheaper cheapest close
    closed come common cost country current daily data date day detail difference different
    distinct done down due during earlier earliest early earn earned end ended equal fast
    faster fastest few fewer fewest final finish finished first found free full gave given
    go going good great greater greatest group grew grow half held high higher highest hold
    hour item keep kind know known large larger largest last late later latest lead least
    leave led left less level like little live lived living located long longer longest look
    lose lost low lower lowest made main make making maker may minute money month monthly
    near never new newer newest next now often old older oldest once one open order out over
    overall own paid part past pay people percent percentage period person place placed play
    played player point popular previous price put quarter range rank rate ratio read real
    recent record result right run said sale same saw second see seen sell send sent set
    share short shorter shortest side since single size slow slower slowest small smaller
    smallest sold sort spend spent start started state still take taken third three time
    today too took top turn twice two type under unique up use used using value way week
    weekly well went win winner winning won work worked working worse worst year yearly yet
    young younger youngest""".split()  # noqa: SIM905
)
"""They may mean a category, such as the stage `Won`, but seldom one name among many."""
