package wire

// A keeper puts a reply's output together.
type keeper struct {
	begun  bool
	choice int
	texts  [refusalPiece + 1][]byte
	calls  []keptCall
	slots  map[int]int // a tool call's slot to its place in calls
}

type keptCall struct {
	id, name  string
	arguments []byte
	needsID   bool
}

func (k *keeper) add(p piece, data []byte) {
	if !k.begun {
		k.begun, k.choice = true, p.choice
	}
	if p.choice != k.choice {
		return
	}
	switch p.kind {
	case textPiece, reasoningPiece, refusalPiece:
		k.texts[p.kind] = append(k.texts[p.kind], data...)
	case callIDPiece:
		// Gemini gives every call the same index, and only the id tells them apart.
		if id := k.call(p.slot).id; id != "" && id != string(data) {
			delete(k.slots, p.slot)
		}
		k.call(p.slot).id = string(data)
	case namePiece, announcedPiece:
		k.call(p.slot).name = string(data) // some servers repeat it in every fragment
	case needsIDPiece:
		k.call(p.slot).needsID = true
	case argumentsPiece:
		call := k.call(p.slot)
		call.arguments = append(call.arguments, data...)
	}
}

func (k *keeper) call(slot int) *keptCall {
	i, ok := k.slots[slot]
	if !ok {
		if k.slots == nil {
			k.slots = map[int]int{}
		}
		i, k.calls = len(k.calls), append(k.calls, keptCall{})
		k.slots[slot] = i
	}
	return &k.calls[i]
}

// answerable reports whether each call that needs an id has one of its own.
func (k *keeper) answerable() bool {
	ids := map[string]bool{}
	for _, call := range k.calls {
		if call.needsID && (call.id == "" || ids[call.id]) {
			return false
		}
		ids[call.id] = true
	}
	return true
}

func (k *keeper) content() Content {
	c := Content{
		Text:      string(k.texts[textPiece]),
		Reasoning: string(k.texts[reasoningPiece]),
		Refusal:   string(k.texts[refusalPiece]),
	}
	for _, call := range k.calls {
		c.ToolCalls = append(c.ToolCalls, ToolCall{Name: call.name, Arguments: string(call.arguments)})
	}
	return c
}
