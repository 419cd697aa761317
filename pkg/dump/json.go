package dump

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// jsonStream reads top-level values one after the other, and their items one by one.
type jsonStream struct {
	*json.Decoder
	// window is refilled for each item, so that no value can grow without bound.
	window *io.LimitedReader
	out    *emitter
}

func readJSON(text io.Reader, out *emitter) error {
	window := &io.LimitedReader{R: text}
	s := jsonStream{Decoder: json.NewDecoder(window), window: window, out: out}
	for {
		window.N = MaxObjectSize
		opening, err := s.Token()
		switch {
		case errors.Is(err, io.EOF) && window.N > 0:
			return nil
		case opening == json.Delim('{'):
			err = s.object()
		case opening == json.Delim('['):
			err = s.items()
			out.reset()
		case err == nil:
			err = errors.New("expected an object")
		}
		switch {
		case err == nil:
			continue
		case window.N <= 0:
			err = errTooLarge
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
			err = errors.New("unexpected end of JSON input")
		}
		return fmt.Errorf("after byte %d: %w", s.InputOffset(), err)
	}
}

// object reads from after an opening brace.
func (s jsonStream) object() error {
	fields := map[string]json.RawMessage{}
	for s.More() {
		key, err := s.Token()
		if err != nil {
			return err
		}
		if key == "items" {
			// A list without these two is reported once it has ended.
			_ = json.Unmarshal(fields["kind"], &s.out.list.Kind)
			_ = json.Unmarshal(fields["apiVersion"], &s.out.list.APIVersion)
			err = s.itemsValue()
		} else {
			var value json.RawMessage
			err = s.Decode(&value)
			fields[fmt.Sprint(key)] = value
		}
		if err != nil {
			return err
		}
	}
	if _, err := s.Token(); err != nil {
		return err
	}
	raw, err := json.Marshal(fields)
	if err != nil {
		return err
	}
	return s.out.document(raw)
}

func (s jsonStream) itemsValue() error {
	switch opening, err := s.Token(); {
	case err != nil || opening == nil:
		return err
	case opening != json.Delim('['):
		return errNotSequence
	}
	return s.items()
}

// items reads from after an opening bracket.
func (s jsonStream) items() error {
	for s.More() {
		var item json.RawMessage
		if err := s.Decode(&item); err != nil {
			return err
		}
		if err := s.out.item(item); err != nil {
			return err
		}
		s.window.N = MaxObjectSize
	}
	_, err := s.Token()
	return err
}
