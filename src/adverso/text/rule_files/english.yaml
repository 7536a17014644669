# Model-written English cues. docs/text-rules.md describes the format.
words:
  negator: not | never | didnt | doesnt | hasnt
  adverb: ever | yet | currently | subsequently | recently | since | previously | really | otherwise
  not: <negator> | not <adverb> | not been | never been
  deny: denies | denied | deny | denying
  unable: cannot | can not | could not | unable to | not able to | does not | do not | did not
  marked: significant | appreciable | substantial | interval | significant interval | definite | further | much | real
  change: change | changes | improvement | increase | decrease | reduction | worsening | progression | relief | resolution
  informant: mother | mom | father | dad | parent | parents | wife | husband | spouse | partner | son | daughter | sister
  span: hour | hours | day | days | week | weeks | month | months
  singular: is | was | has
  closing: # after these, a cue that can stand on either side of a mention looks back
    - ". | , | ; | ) | / | ¦ | 。 | 、 | ! | and | but | or | so | as | at | by | on | in | after | because | given | since"
    - with | when | from | based | during | due | today | now | here | this | either | upon | until | although | though
    - use
  allergies_except: (nkda|allergies|allergy) (except|other than|apart from) (for|to|)
  allergy_term: allergy | allergies | hypersensitivity | anaphylaxis | intolerance | reaction | reactions | allergic

relatives: # by FHIR relationship code
  MTH: mother | mom | mum
  FTH: father | dad
  PRN: parent | parents
  SIS: sister | sisters
  BRO: brother | brothers
  SIB: sibling | siblings | twin sister | twin brother
  SON: son | sons
  DAU: daughter | daughters
  GRMTH: grandmother | grandma
  GRFTH: grandfather | grandpa
  MGRMTH: maternal grandmother
  MGRFTH: maternal grandfather
  PGRMTH: paternal grandmother
  PGRFTH: paternal grandfather
  GRPRN: grandparent | grandparents
  GRNDCHILD: grandson | granddaughter
  AUNT: (maternal|paternal|) (aunt|aunts)
  UNCLE: (maternal|paternal|) (uncle|uncles)
  COUSN: cousin | cousins
  NIECE: niece
  NEPHEW: nephew
  WIFE: wife
  HUSB: husband
  SPS: spouse
  SIGOTHR: partner | boyfriend | girlfriend
  FAMMEMB: family member | family members | relatives
  FRND: friend | roommate

ignore: # phrases that look like cues and aren't
  - ( # a cue within brackets reaches no further than they do
  - )
  - (no|without|not) <change> | (no|without) <marked> <change> | (no|without) (response|benefit|effect|difference)
  - not (only|just|necessarily|certain|sure|clear|limited to|improving|improved|resolved|resolving|relieved|controlled)
  - not (well|adequately|fully|completely) (controlled|resolved) | not (tolerate|tolerating|tolerated|respond|responding)
  - no (doubt|matter|other than|wonder) | without (difficulty|doubt|delay|success|incident|fail) | whether or not
  - (no|without) (clear|obvious|known|apparent|identifiable|other|) (cause|reason|explanation|trigger|etiology|aetiology)
  - (without|w/o) (iv|intravenous|oral|) contrast | (with and|with or) without | no (.|) (1|2|3|4|5)
  - gram (-|) negative | (triple|double|culture|coagulase|receptor|rh|er|pr|her2|false|sero|smear|anca) (-|) negative
  - negative (pressure|predictive|inotrope|feedback|symptoms) | free (air|fluid|t4|t3|thyroxine|water|light|flap|wall)
  - (as soon as|if|when|where|whenever|as much as) possible | if (any|so|not|anything) | (as|even) if | relative to
  - <span> (-|) (long|) (history of|h/o|hx of) | (recent|short|brief|acute) history of | history (and|&) (physical|examination)
  - (social|natural|smoking|travel) history | history of (the|) (present|presenting) (illness|complaint) | prior to
  - (year|years|month|months|week|weeks|day|days) (-|) old | (prior|previous) (study|exam|examination|film|scan|day|visit)
  - (by|with|per|to) (his|her|the|) <relative> | (by|with|per) (the|) patient's (mother|father|wife|husband) | (mother|father) of
  - <informant> (also|) (reports|reported|report|states|stated|says|said|notes|noted|noticed|found|brought|called|thinks)
  - <informant> (is|was|) at (the|) bedside
  - (no|without|denies|denied) (missed|missing|skipped|skipping)
  - as previously | old age
  - "(following|these|including|such as) (symptoms|signs|) :"
  - allergic (rhinitis|asthma|conjunctivitis|dermatitis) | risk (factor|factors) | may (continue|resume|take|use|be used)
  - (in|of|since|on|until|early|late|mid) may | may (1|2|3|4|5|6|7|8|9) | most likely (cause|culprit)

cues:
  # Lists
  - {joins: comma, phrases: ","}
  - {joins: and, phrases: and | & | as well as}
  - {joins: or, phrases: or | nor | / | and/or}

  # Absent
  - means: absent
    phrases:
      - no (noted|reported|seen|observed|found|signs|evidence)
      - no | without | w/o | w/out | neither | nil | sans | <deny> | <deny> (that|) (he|she|they) (has|had|have|is|was)
      - <deny> (ever|) (having|experiencing|taking|using|being on|use of) | (no|without) (use of|need for|treatment with)
      - <not> (have|had|has|having|take|taken|taking|took|use|used|using|receive|received)
      - <not> (on|given|started on|treated with|prescribed|receiving|diagnosed with)
      - <negator> (undergo|undergone|underwent|require|required|requiring|need|start|started|give|perform|performed)
      - no longer (has|have|having|had|with|experiences|experiencing|reports|complains of)
  - means: absent
    kinds: condition
    phrases:
      - (no|without) (evidence|sign|signs|indication|suggestion|findings|features|symptoms) (of|for|to suggest|suggestive of)
      - (no|without|nothing|not) (to suggest|to indicate|suggestive of|suspicious for|concerning for|indicative of)
      - (no|without|low) (concern|suspicion|concerns) (for|of) | (negative|neg|neg.|-ve|unremarkable) for | none of
      - no (complaints|complaint|report|reports|episodes|episode|recurrence) of | (no|without) (problems|issues|trouble) with
      - (free|clear|devoid) (of|from) | absence of | absent of | (rules|ruled|ruling) (him|her|the patient|) out for
      - rules out | excludes | (argues|argue|argued|evidence) against | lack of (any|evidence of|evidence for) | lacks
      - <not> (show|shown|showed|reveal|revealed|demonstrate|demonstrated|identify|detect|find|see|indicate)
      - <not> (develop|developed|experience|experienced|experiencing|exhibit|exhibited|display|get|suffer)
      - <not> (report|reported|endorse|describe|notice|noticed|note|observe|feel|felt|recall|suggest|support)
      - <negator> (complain|complained|complaining) of | <negator> (suffer|suffered|suffering) from | <negator> admit to
      - <negator> (appear|seem|known|found|noted|felt|thought) to (have|be|be in) | <negator> (in|aware of) | <negator> been any
      - <negator> (associated with|accompanied by|complicated by|followed by|consistent with|compatible with|present with)
      - <negator> (cause|caused|induce|produce|result in|lead to|meet criteria for|meet the criteria for|think|believe)
      - (cannot|unable to) (see|find|detect|identify|elicit|appreciate|recall)
      - (fails|failed|fail) to (show|reveal|demonstrate|identify|detect|develop) | at no (time|point) | rather than
      - <negator> (think|believe|feel|suspect) (that|) (he|she|the patient|this|it|there) (is|has|had|was)
      - <negator> (be|) (typical|characteristic|diagnostic) (of|for)
      - no (patient|one|subject) (has|had|developed|experienced|reported|showed) | (no|denies) c/o
      - none of (the|) (patients|subjects|them) (had|developed|experienced|reported|showed)
      - no (evidence|sign|indication) that (he|she|the patient) (has|had|is|was)
      - pertinent negatives (include|are|) | <negator> (positive for|significant for|notable for|remarkable for|any)
      - (noncontributory|non-contributory) for | no longer any | <negator> (appreciate|elicit|visualize|palpate|hear)
  - {means: absent, stands: just_before, kinds: condition, phrases: not | never | no longer}
  - {means: absent, stands: prefix, kinds: condition, phrases: non (-|)}
  - {means: absent, stands: prefix, kinds: drug, phrases: not (to|)}
  - {means: absent, stands: just_before, kinds: condition, phrases: absent | negative | neg | zero | ø}
  - {means: absent, stands: just_before, kinds: [drug, procedure], phrases: refused | declined | refuses | declines}
  - {means: absent, stands: just_before, kinds: [drug, procedure], phrases: not a candidate for}
  - {means: absent, kinds: condition, phrases: ruled out | excluded}
  - means: absent
    stands: after
    kinds: condition
    phrases:
      - absent | negative | neg | denied | ruled out | excluded | refuted | disproved | -ve | not the case
      - failed to (appear|develop|recur) | neither (seen|reported|observed|noted|found)
      - not (clearly|definitely|readily|currently|otherwise) (seen|present|identified|demonstrated|visualized|evident)
      - <negator> (been|) (seen|noted|observed|found|present|identified|detected|reported|appreciated|evident|apparent)
      - <negator> (been|) (demonstrated|visualized|visualised|visible|elicited|palpable|heard|felt|experienced|documented)
      - <negator> (occur|occurred|recur|recurred|develop|developed|appear|appeared|return|returned|reappear|suspected)
      - no longer (seen|present|noted|evident|visible|identified) | (could not|cannot) be (seen|found|detected|elicited)
  - means: absent
    stands: after
    kinds: [drug, procedure]
    phrases:
      - <negator> (been|yet|) (given|taken|used|started|administered|prescribed|received|done|performed|required|needed)
      - refused | declined | cancelled | canceled
  - {means: absent, stands: just_after, phrases: (-|) (free|naive|naïve)}
  - means: absent
    stands: answer
    phrases:
      - no | n | none | nil | never | false | <deny> | absent | nkda | nka | none known
      - (no|none) (noted|reported|seen|observed|found) | not (present|reported|seen|observed|noted|taken|given|done)
      - "[ ] yes [x] no | yes [ ] no [x] | [x] no | ☐ yes (☒|☑) no | (☒|☑) no"
  - {means: absent, stands: answer, kinds: condition, phrases: "negative | neg | no evidence | no signs | : (0|-)"}
  - {means: absent, stands: mark, kinds: [condition, drug], phrases: "(-) | [-] | (neg) | (negative) | (-ve)"}
  - {means: absent, stands: mark, phrases: "[ ] | ☐ | □"}

  # Present
  - {means: present, stands: mark, phrases: "(+) | (++) | (+++) | [+] | (pos) | (positive) | [x] | [✓] | ☒ | ☑ | ■"}
  - means: present
    stands: answer
    phrases: "yes | y | present | positive | true | [x] yes ([ ] no|) | yes [x] no [ ] | (☒|☑) yes (☐ no|)"
  - means: present
    stands: after
    phrases:
      - present | persists | persisted | continues | continued | remains | improved | improving | worsened | worsening
      - resolved | resolving | unchanged | stable | started | given | administered | prescribed | was (noted|seen|found)
  - means: present
    stands: just_after
    kinds: [drug, procedure]
    phrases: (-|) (induced|related|associated) | evidence | findings | signs | side effects | toxicity | reaction

  # Possible
  - means: possible
    kinds: condition
    phrases:
      - possible | possibly | poss | probable | probably | likely | presumed | presumably | presumptive | perhaps | maybe
      - suspected | suspect | suspecting | (suspicious|suspicion|concern|concerns|concerning|worrisome) (for|of) | query
      - (low|high|intermediate) (probability|likelihood) (of|for) | question of | questionable | equivocal | possibility of | suggestive of | suggests | suggesting | suggest | doubt
      - rule out | r/o | ruling out | to exclude | <unable> (entirely|completely|definitively|fully|) (rule out|exclude)
      - (may|might|could) (represent|reflect|indicate|suggest|have|be|have had|have been) | unlikely | doubtful | ?
      - (evaluate|evaluated|evaluation|assess|workup|work-up|worked up|screen|screening|test|tested|testing) for
      - differential (diagnosis|diagnoses|) (includes|included|include|of|is|was) | ddx | consider | considering
      - (unclear|uncertain|unsure|not sure|not clear|unknown|not know) (if|whether) | whether | (thought|felt|believed) to (be|have)
      - not (been|yet|yet been|) ruled out for
  - {means: possible, stands: just_before, kinds: condition, phrases: versus | vs | vs.}
  - means: possible
    stands: after
    kinds: condition
    phrases:
      - possible | probable | likely | unlikely | suspected | questionable | doubtful | presumed | a possibility | a concern
      - (cannot|can not|could not) be (entirely|completely|definitively|fully|) (ruled out|excluded)
      - <negator> (been|yet|yet been|entirely|completely|) (ruled out|excluded|confirmed)
      - (to|should|must|will) be (ruled out|excluded|considered) | (is|was|were|are) (being|also|) considered
      - (may|might|could) be present | (in|on) the differential | being ruled out
  - {means: possible, stands: after, kinds: condition, phrases: "?"}
  - {means: possible, stands: just_after, kinds: condition, phrases: "(?) | versus | vs | vs."}
  - {means: possible, stands: answer, kinds: condition, phrases: possible | possibly | maybe | unsure | unknown | unclear}

  # Hypothetical
  - means: hypothetical
    phrases:
      - if | unless | in case (of|) | in the event (of|that) | should (he|she|you|they|the patient|there|any|symptoms)
      - if (he|she|you|they|the patient|patient|there) (has|have|had|is|are|develops|develop|experiences|notices|reports)
      - if (any|not) (of|new|further|signs)
  - means: hypothetical
    kinds: condition
    phrases:
      - (return|call|come back|report) (immediately|) (for|with any|in case of) | (seek|get) (medical|) (attention|care|help) for
      - (return|go|come) to (the|) (ed|er|emergency room|emergency department|clinic|hospital) for | (advised|instructed|told|asked) to report | please report
      - (watch|watching|monitor|monitored|monitoring|observe|look|watch out|look out) (closely|carefully|) for | beware of
      - (risk|risks|chance|danger) (of|for|include|including|includes) | potential for | (as|when) (needed|required) for
      - (prn|p.r.n.) (for|) | to (prevent|avoid) | (prevention of|prophylaxis for|prophylaxis against|prophylaxis of|measures against|precautions against)
      - (may|can|might|could) (cause|develop|experience|lead to|result in|induce|produce) | known to cause
      - (warned|counseled|counselled|educated|cautioned|advised|informed) (about|on|of|regarding) | precautions for
      - (side effects|adverse effects|complications) (may|can|) include | (vaccinated|vaccine|vaccination) (against|for)
      - (discussed|explained) (the|) (possible|potential|common|) (side|adverse) effects | common (side|adverse) effects of
      - (side|adverse) effects (were|) (discussed|explained) (,|) (including|such as)
  - {means: hypothetical, stands: just_before, kinds: condition, phrases: potential}
  - {means: hypothetical, stands: just_after, kinds: condition, phrases: prophylaxis | prevention | precautions | risk | vaccine}
  - {means: hypothetical, stands: after, kinds: condition, phrases: (may|can|might|could) (occur|develop|result)}
  - means: hypothetical
    stands: just_before
    kinds: [drug, procedure]
    phrases: consider | considering | (may|might) (need|require) | (plan|plans|planned|scheduled|candidate) for | avoid

  # Historical
  - means: historical
    phrases:
      - history of | hx (of|) | hx. | h/o | pmh | pmhx | (past|prior|previous|medical|surgical) history | status post | s/p
      - history (is|was|) (significant|notable|remarkable|positive) for | history (includes|included|including)
      - (past|) medical history (is|was|) (significant|notable|remarkable|positive) for | previously (had|diagnosed with)
      - in the past | (years|year) ago | as a child | in childhood | used to (have|take) | background of
  - {means: historical, stands: just_before, phrases: prior | previous | previously | past | old | remote | former | childhood}
  - means: historical
    stands: after
    phrases:
      - in the (remote|distant|) past | (years|year|months) (ago|earlier|previously|before|prior) | as a child | in childhood
      - in (19|20)(0|1|2|6|7|8|9)(0|1|2|3|4|5|6|7|8|9) | at (the|) age (of|) | last year
  - {means: historical, stands: just_after, phrases: history | hx}

  # Someone else
  - {means: other, phrases: <relative> | (family|fam|familial) (medical|) (history|hx) (of|) | fh | fhx | family h/o}
  - means: other
    phrases: family (medical|) history (is|was|) (significant|notable|remarkable|positive) for
  - means: other
    stands: after
    phrases: in (his|her|the|a|both|) <relative> | (runs|run|) in (the|his|her|my) family
  - {means: other, stands: just_after, phrases: "(<relative>) | - <relative> | : <relative>"}
  - {means: other, phrases: "(-|:) <relative>"}

  # Allergy
  - means: allergy
    kinds: drug
    phrases:
      - (allergic|allergy|allergies|intolerant|intolerance|hypersensitive|hypersensitivity|anaphylaxis) to | intolerant of
      - (allergic|anaphylactic) (reaction|reactions) to | allergies (include|including|are|-)
      - "(allergy|allergies): | allergy -"
  - {means: allergy, kinds: drug, phrases: <allergies_except>}
  - {ends: absent, phrases: <allergies_except>}
  - {means: [absent, allergy], kinds: drug, phrases: <negator> (known to be|) (allergic|intolerant|hypersensitive) to}
  - {means: allergy, stands: just_after, kinds: drug, phrases: (-|) (allergy|allergies|allergic|intolerance) | (allergy)}
  - {means: allergy, stands: just_after, kinds: drug, phrases: "(allergy|allergies) (:|-)"}
  - {means: allergy, stands: just_after, kinds: drug, ends: absent, joins: comma, phrases: "(allergy|allergies) ,"}

  # Where scopes end
  - ends: [absent, possible, hypothetical, historical, other, allergy, present]
    phrases: ; | but | however | whereas | nevertheless | nonetheless | although | though | therefore | so | thus | hence
  - ends: [absent, possible, historical, other, allergy]
    phrases:
      - presents | presented | presenting | admitted | readmitted | comes | came | was (hospitalized|hospitalised|referred)
      - underwent | who (presents|presented|comes|came|is|was)
      - (complains|complained|complaining) of | c/o | (and|,|but|who) (now|today|currently|subsequently|then|later)
  - {ends: historical, phrases: "now | today | currently | new | recently | developed | develops | experienced | (and|,) (he|she) | with new"}
  - {ends: historical, phrases: "(,|and|is) on | taking | takes | (maintained|managed|controlled) (on|with)"}
  - {ends: other, phrases: "patient | pt | (and|,|that|while|when|because) (he|she|i) | himself | herself | personal history of"}
  - ends: [absent, possible]
    phrases:
      - yet | still | except | (apart|aside) from | other than | besides | instead | because | which | who | despite | until
      - (positive|notable|remarkable|significant) for | reports | endorses | admits | admitted to | states | (,|and) reported
      - (,|and) (he|she|they|we|i|it|there|the|his|her|patient|pt|this) | (,|and) (has|had|have|is|was|does|did|will|shows)
      - (,|and) (developed|develops|showed|revealed|noted to have|found to have|diagnosed with|only|just|takes|taking|uses)
      - ", (mild|moderate|slight|minimal|trace|some|occasional|persistent|ongoing|with|+) | and (a|an|mild|moderate|some)"
      - ": | + | (cause|causes|etiology|source|reason|explanation) (of|for) | to (explain|account for) | (treatment|therapy) for"
      - with the exception of | showed | shows | revealed | reveals | demonstrates
      - for (his|her|their) | (started|treated|discharged) (on|with)
  - ends: absent
    phrases: (due|secondary|related|attributed|owing) to | caused by | in the setting of | he | she | (as|when|while) (the|it) | —
  - ends: [absent, hypothetical] # "no rash after amoxicillin": the drug was taken
    kinds: [drug, procedure]
    phrases:
      - after | since | on | with | to | from | while | when | during | following | before | prior to | under | at | by | upon
      - despite | post | in | for | taking | receiving | using | starting | continue | continues | continued | tolerated
      - (reaction|reactions|response|effects|toxicity|complications|change|changes) (to|of|from|with|in) | stop | hold
      - (after|when|while|with|from|since) (taking|receiving|given|being given)
  - ends: [absent, possible, hypothetical, historical, other]
    phrases: (,|and) (he|she|patient|pt|the patient) (reports|endorses)
  - {ends: hypothetical, phrases: ", (take|give|start|use|then|please|continue) | because | which"}
  - ends: allergy
    lifts: allergy
    phrases:
      - takes | taking | tolerates | tolerated | tolerating | received | receives | receiving | given | started | prescribed
      - (started|treated|discharged|switched|changed) (on|with|to) | (is|was|currently|now|,|and) on | uses | instead
      - can take | continue | continues | start | give | administered | medications include
  - {lifts: historical, phrases: "presents | presented | presenting | (and|,|but|who|) (now|today) | develops | admitted"}
  - {lifts: other, phrases: (the|) patient (has|had|is|was|developed|takes|presents|presented|himself|herself)}
  - ends: [absent, possible, other]
    phrases: (,|and|) (the|) patient (has|had|is|was|developed|takes|presents|presented|himself|herself)
  - lifts: hypothetical
    phrases: you (were|had|came|developed|have been) | your | admitted | diagnosed with | treated for | for
